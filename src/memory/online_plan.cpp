#include <set>

#include "ingot/online_allocator.h"
#include "memory/events.h"
#include "memory/validate.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {

OnlinePlan planOnline(std::span<const LiveBuffer> buffers, std::optional<int64_t> capacity) try {
  OnlinePlan plan{.offsets = std::vector<int64_t>(buffers.size()), .residencies = {buffers.begin(), buffers.end()}};
  memory::validate({plan.residencies});

  OnlineAllocator allocator(capacity);
  std::set<MemoryHandle> startedNow;
  for (const auto& [time, starts, i] : memory::eventsOf(buffers)) {
    if (!starts) {
      if (allocator.segmentOf(i)) allocator.free(i);
      continue;
    }
    if (!startedNow.empty() && buffers[*startedNow.begin()].lower != time) startedNow.clear();
    const auto result = allocator.allocateEvicting(i, buffers[i].size, startedNow, buffers[i].alignment);
    if (!result) return {.refused = i};
    startedNow.insert(i);
    plan.offsets[i] = result->segment.offset;
    for (MemoryHandle evicted : result->evicted) {
      plan.evictions.push_back({static_cast<size_t>(evicted), i});
      plan.residencies[evicted].upper = time;
    }
  }
  plan.peakHeight = allocator.peakHeight();
  plan.peakLiveBytes = allocator.peakLiveBytes();
  ensure(verifyOffsets({plan.residencies}, plan.offsets) == plan.peakHeight, "a plan has the height that it reports");
  return plan;
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
