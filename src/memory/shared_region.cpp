#include "ingot/offset_planner.h"
#include "memory/validate.h"
#include "memory/verdict.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {
namespace {

int64_t commonAlignmentOf(const OffsetProblem& function) {
  int64_t common = 1;
  for (const LiveBuffer& buffer : function.buffers) common = memory::commonAlignment(common, buffer.alignment);
  return common;
}

}  // namespace

// Each function is planned alone, and then becomes one buffer of an outer problem.
OffsetPlan planSharedRegion(std::span<const OffsetProblem> functions, Sharing sharing, const PlanOptions& options) try {
  const bool reuse = sharing == Sharing::Reuse;
  const int64_t steps = options.steps / (std::ssize(functions) + 2);
  std::vector<OffsetPlan> plans;
  OffsetProblem ranges;
  OffsetProblem leastRanges;
  for (const OffsetProblem& function : functions) {
    withContext(fmt::format("function {}", plans.size()), [&] {
      const int64_t time = reuse ? std::ssize(plans) : 0;
      const OffsetPlan& plan =
          plans.emplace_back(planOffsets(function, {reuse ? options.capacity : std::nullopt, steps}));
      const int64_t alignment = reuse ? 1 : commonAlignmentOf(function);
      ranges.buffers.push_back({time, time + 1, plan.height, alignment});
      leastRanges.buffers.push_back({time, time + 1, plan.lowerBound, alignment});
    });
  }

  const OffsetPlan outer = planOffsets(ranges, {options.capacity, steps});
  OffsetPlan shared{.height = outer.height,
                    .lowerBound = planOffsets(leastRanges, {options.capacity, steps}).lowerBound};
  for (size_t i = 0; i < plans.size(); ++i) {
    for (int64_t offset : plans[i].offsets) shared.offsets.push_back(outer.offsets[i] + offset);
  }
  shared.fit = memory::verdictOn(shared, options);
  return shared;
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
