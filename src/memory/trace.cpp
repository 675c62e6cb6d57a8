#include <map>

#include "ingot/offset_planner.h"
#include "memory/validate.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {

OffsetProblem problemFromTrace(std::span<const TraceEvent> trace) try {
  OffsetProblem problem;
  std::map<MemoryHandle, size_t> live;
  for (int64_t time = 0; time < std::ssize(trace); ++time) {
    const TraceEvent& event = trace[time];
    if (event.kind == TraceEvent::Kind::Allocate) {
      if (!live.emplace(event.handle, problem.buffers.size()).second) {
        invalid("event {} allocates handle {}, which is already allocated", time, event.handle);
      }
      problem.buffers.push_back({time, time + 1, event.size, event.alignment});
      withContext(fmt::format("event {}", time), [&] { memory::validate(problem.buffers.back()); });
    } else {
      const auto freed = live.extract(event.handle);
      if (!freed) invalid("event {} frees handle {}, which is not allocated", time, event.handle);
      problem.buffers[freed.mapped()].upper = time;
    }
  }
  if (!live.empty()) {
    const auto [handle, buffer] = *live.begin();
    invalid("handle {}, which event {} allocates, is never freed", handle, problem.buffers[buffer].lower);
  }
  return problem;
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
