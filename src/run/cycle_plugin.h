#pragma once

#include <cstdint>
#include <vector>

#include "cycles/board.h"
#include "support/tool.h"

namespace ingot {

/// Runs QEMU in the folder with the plugin of cycles/, and gives the modelled cycles of each call.
std::vector<int64_t> runWithCyclePlugin(const Tool& qemu, const cycles::Request& request,
                                        const TemporaryFolder& folder);

}  // namespace ingot
