#pragma once

#include <span>

#include "schedule/schedule.h"

namespace ingot {

/// Refuses names that C cannot use or tell apart, and too many banks.
void checkBanks(std::span<const MemoryBank> banks);

/// Puts the banks in the place of the mutable region and the activations, which the programs share. Each bank in turn
/// takes the busiest buffers that fit it. The last takes all that is left, and so may be overfull.
void placeInBanks(std::span<Program> programs, const ScheduleOptions& options);

}  // namespace ingot
