#pragma once

#include <span>
#include <vector>

#include "schedule/schedule.h"

namespace ingot {

/// Schedules graphs that never run at once into one set of regions, whose sizes each program has, and which the RAM
/// limit is for. Equal constants are stored once, each program keeps a range of the mutable region, and all share the
/// activations. Ports, banks and the constants' preface are then laid out as the options ask.
std::vector<Program> scheduleEntries(std::span<const Graph> graphs, const Target& target,
                                     const ScheduleOptions& options);

}  // namespace ingot
