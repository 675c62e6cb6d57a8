#include "cli/flags/flags.h"

namespace ingot::cli {

void addBundleFlags(Command& command, BundleOptions& /*bundle*/) { command.group = "Bundle"; }

}  // namespace ingot::cli
