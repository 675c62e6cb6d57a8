#include "cli/flags/flags.h"

namespace ingot::cli {

void addObjectFlags(Command& command, ObjectOptions& /*object*/) { command.group = "Object"; }

}  // namespace ingot::cli
