#include "ingot/offset_planner.h"

#include <algorithm>

#include "memory/heuristics.h"
#include "memory/instance.h"
#include "memory/search.h"
#include "memory/validate.h"
#include "support/error.h"

namespace ingot {
namespace {

using namespace memory;

/// Bisects between `goal` and the height of `offsets`.
void lower(const Instance& instance, Offsets& offsets, int64_t goal, Budget& budget) {
  int64_t height = heightOf(instance, offsets);
  for (int64_t capacity = goal; goal < height && !budget.exhausted(); capacity = goal + (height - goal) / 2) {
    Attempt attempt =
        budget.lend(budget.left() / 8 + 1, [&](Budget& part) { return fitBySweep(instance, capacity, part); });
    if (attempt.fit == Fit::Fits) {
      offsets = std::move(attempt.offsets);
      height = heightOf(instance, offsets);
    } else {
      goal = capacity + 1;
    }
  }
}

}  // namespace

OffsetPlan planOffsets(const OffsetProblem& problem, const PlanOptions& options) {
  validate(problem);
  const std::vector<Instance> instances = splitIntoInstances(problem);
  OffsetPlan plan{.offsets = std::vector<int64_t>(problem.buffers.size())};
  for (const Instance& instance : instances) plan.lowerBound = std::max(plan.lowerBound, lowerBoundOf(instance));
  Budget budget(options.steps);
  for (const Instance& instance : instances) {
    const int64_t goal = std::max({plan.lowerBound, plan.height, options.capacity.value_or(0)});
    Offsets offsets = placeGreedily(instance, goal);
    lower(instance, offsets, goal, budget);
    plan.height = std::max(plan.height, heightOf(instance, offsets));
    for (int i = 0; i < instance.count(); ++i) plan.offsets[instance.items[i].buffer] = offsets[i];
  }
  ensure(verifyOffsets(problem, plan.offsets) == plan.height, "a plan has the height that it reports");
  if (options.capacity && plan.height > *options.capacity) {
    plan.fit = plan.lowerBound > *options.capacity ? Fit::Impossible : Fit::GaveUp;
  }
  return plan;
}

}  // namespace ingot
