#include "ingot/offset_planner.h"

#include <algorithm>

#include "memory/heuristics.h"
#include "memory/instance.h"
#include "memory/search.h"
#include "memory/validate.h"
#include "memory/verdict.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {
namespace {

using namespace memory;

/// Work and memory that grow with the pairs of buffers that meet are only spent on up to this many.
constexpr int64_t heuristicMeetings = 10'000'000;
constexpr int64_t exactMeetings = 2'000'000;
/// On a large instance that is denser than this, the sweep does not beat the heuristics.
constexpr int64_t sweepMeetingsPerItem = 8;

Instance withoutOverlaps(Instance instance) {
  for (Item& item : instance.items) item.leaders.clear();
  return instance;
}

Attempt fit(const Instance& instance, int64_t capacity, Budget& budget) {
  const uint64_t seed = budget.left();
  const int64_t count = instance.count();
  budget.spend(50 * count);
  // One descent of an exact search takes a number of steps that is quadratic in the count.
  if (const int64_t meetings = countMeetings(instance); count * count > budget.left() || meetings > exactMeetings) {
    if (meetings <= sweepMeetingsPerItem * count) return fitBySweep(instance, capacity, budget);
    budget.spend(budget.left());
    return {};
  }
  const auto sweep = [&](Budget& part) { return fitBySweep(instance, capacity, part); };
  const auto order = [&](Budget& part) { return fitByOrdering(instance, capacity, part); };
  const auto stack = [&](Budget& part) {
    if (!instance.hasOverlaps()) return fitBySkyline(instance, capacity, seed, part);
    // Without the overlaps, a placement is still a placement, but a proof is none.
    const Instance plain = withoutOverlaps(instance);
    if (lowerBoundOf(plain) > capacity) return Attempt();
    Attempt attempt = fitBySkyline(plain, capacity, seed, part);
    return attempt.fit == Fit::Fits ? attempt : Attempt();
  };
  const bool overlaps = instance.hasOverlaps();
  Attempt attempt = budget.lend(budget.left() / (overlaps ? 3 : 16), sweep);
  if (attempt.fit == Fit::GaveUp) attempt = budget.lend(budget.left() / 8 * (overlaps ? 4 : 7), stack);
  return attempt.fit == Fit::GaveUp ? order(budget) : attempt;
}

/// Holds the best placement of each instance, and lowers those that stand out.
class Planner {
 public:
  Planner(const OffsetProblem& problem, const PlanOptions& options)
      : buffers_(std::ssize(problem.buffers)), budget_(options.steps) {
    for (Instance& instance : splitIntoInstances(problem)) {
      lowerBound_ = std::max(lowerBound_, lowerBoundOf(instance));
      parts_.push_back({std::move(instance)});
    }
    const int64_t goal = std::max(lowerBound_, options.capacity.value_or(0));
    for (Part& part : parts_) {
      part.adopt(placeGreedily(part.instance, goal, heuristicMeetings * part.instance.count() / buffers_));
    }
    std::ranges::stable_sort(parts_, std::greater(), &Part::height);
  }

  void fitInto(int64_t capacity) {
    while (lowerBound_ <= capacity && capacity < height() && startRound()) lowerTo(capacity);
  }

  /// Each round tries the lower bound, and then narrows the gap from above, since a failure costs more than a success.
  void minimize() {
    while (lowerBound_ < height() && startRound()) {
      int64_t hope = lowerTo(lowerBound_);
      while (hope < height() && !budget_.exhausted())
        hope = std::max(hope, lowerTo(height() - ceilDiv(height() - hope, 3)));
    }
  }

  OffsetPlan plan() const {
    OffsetPlan plan{std::vector<int64_t>(buffers_), height(), lowerBound_};
    for (const Part& part : parts_) {
      for (int i = 0; i < part.instance.count(); ++i) plan.offsets[part.instance.items[i].buffer] = part.offsets[i];
    }
    return plan;
  }

 private:
  struct Part {
    Instance instance;
    Offsets offsets;
    int64_t height = 0;

    void adopt(Offsets better) {
      offsets = std::move(better);
      height = heightOf(instance, offsets);
    }
  };

  int64_t height() const {
    int64_t height = 0;
    for (const Part& part : parts_) height = std::max(height, part.height);
    return height;
  }

  /// The first round allows each attempt about one descent, and every later one four times as many steps as the last.
  bool startRound() {
    if (allowance_ == 0) {
      const int64_t count = std::min(parts_.front().instance.count(), 100'000);
      allowance_ = std::max<int64_t>(std::min(32 * count * count, budget_.left() / 6), 1 << 17);
    } else {
      allowance_ = 4 * std::min(allowance_, addressLimit);
    }
    return !budget_.exhausted();
  }

  /// Returns the least height that is still worth trying in this round.
  int64_t lowerTo(int64_t capacity) {
    for (Part& part : parts_) {
      if (part.height <= capacity) continue;
      Attempt attempt = budget_.lend(allowance_, [&](Budget& steps) { return fit(part.instance, capacity, steps); });
      if (attempt.fit == Fit::Fits) {
        part.adopt(std::move(attempt.offsets));
        continue;
      }
      const int64_t next = nextHeightAbove(part.instance, capacity);
      if (attempt.fit == Fit::Impossible) lowerBound_ = next;
      return next;
    }
    return lowerBound_;
  }

  int64_t buffers_;
  Budget budget_;
  std::vector<Part> parts_;
  int64_t lowerBound_ = 0;
  int64_t allowance_ = 0;
};

}  // namespace

OffsetPlan planOffsets(const OffsetProblem& problem, const PlanOptions& options) try {
  validate(problem);
  validateCapacity(options.capacity);
  Planner planner(problem, options);
  options.capacity ? planner.fitInto(*options.capacity) : planner.minimize();
  OffsetPlan plan = planner.plan();
  plan.fit = verdictOn(plan, options);
  ensure(verifyOffsets(problem, plan.offsets) == plan.height, "a plan has the height that it reports");
  ensure(plan.lowerBound <= plan.height, "no plan is below the lower bound");
  return plan;
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
