#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ingot/offset_planner.h"

namespace ingot::memory {

/// The start or the end of a buffer's lifetime.
struct LifeEvent {
  int64_t time = 0;
  bool starts = false;
  size_t buffer = 0;

  auto operator<=>(const LifeEvent&) const = default;
};

/// In order of time. At one time, the ends come first.
inline std::vector<LifeEvent> eventsOf(std::span<const LiveBuffer> buffers) {
  std::vector<LifeEvent> events;
  for (size_t i = 0; i < buffers.size(); ++i) {
    events.push_back({buffers[i].lower, true, i});
    events.push_back({buffers[i].upper, false, i});
  }
  std::ranges::sort(events);
  return events;
}

}  // namespace ingot::memory
