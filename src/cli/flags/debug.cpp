#include "cli/flags/flags.h"

namespace ingot::cli {

void addDebugFlags(Command& command, DebugOptions& /*debug*/) { command.group = "Debug"; }

}  // namespace ingot::cli
