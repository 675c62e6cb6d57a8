#pragma once

#include "ingot/debug_options.h"
#include "ingot/object_options.h"
#include "schedule/schedule.h"

namespace ingot {

/// The fastest program whose regions and stack together fit `limit` bytes. If there is none, the error says what would
/// fit, and which layers need that much.
Program scheduleWithin(int64_t limit, const Graph& graph, const Target& target, ScheduleOptions options,
                       const ObjectOptions& object, const DebugOptions& debug);

}  // namespace ingot
