// Limits on RAM and flash. The stack and the size of the code are known only once there is code, so a limit takes
// rounds of scheduling and generating.
#pragma once

#include <cstdint>
#include <functional>

#include "bundle/bundle.h"
#include "schedule/schedule.h"

namespace ingot {

struct GeneratedBundle {
  Bundle bundle;
  ObjectCode code;

  int64_t ram() const { return bundle.regions().ram() + code.stackBytes; }
  int64_t flash() const { return bundle.bytesOf(Region::Constants) + code.codeBytes; }
};

using Scheduler = std::function<Bundle(const ScheduleOptions&)>;

/// Refuses a limit that cannot be held.
void checkLimits(const CompileOptions& options);

/// The fastest bundle within the limits of `options`. If there is none, the error says what would fit.
GeneratedBundle fitLimits(const CompileOptions& options, const ScheduleOptions& scheduling, const Scheduler& schedule);

}  // namespace ingot
