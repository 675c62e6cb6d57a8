#pragma once

#include <cstdint>
#include <limits>

#include "support/limits.h"

namespace ingot {

/// While one lives, it bounds what its thread computes from constants. A few nodes can ask for any amount of that, from
/// nearly any part of an importer or a pass, so the budget is not passed around. Of nested ones, the outermost counts.
class FoldingBudget {
 public:
  static constexpr double unlimited = std::numeric_limits<double>::infinity();

  /// `evaluationSteps` is the share for nodes that need not be evaluated: beyond it they count as too costly.
  explicit FoldingBudget(int64_t steps = limits::foldingSteps, double evaluationSteps = unlimited);
  FoldingBudget(const FoldingBudget&) = delete;
  FoldingBudget& operator=(const FoldingBudget&) = delete;
  ~FoldingBudget();

  /// Raises the budget for so many bytes that the model really holds.
  static void allowFor(int64_t storedBytes);
  /// Comes before the work. Refuses as `Unsupported` once the budget is exceeded, and from then on.
  static void spend(double steps);
  /// Refuses now if spending so many steps would.
  static void foresee(double steps);
  /// What one evaluation may take: half of the share that is left, so that a long one leaves room for short ones.
  static double offerForEvaluation();
  static void countEvaluation(double steps);
  /// For one who has caught a refusal: refuses again if the budget was its cause.
  static void check() { spend(0); }

 private:
  int64_t steps_;
  double spent_ = 0;
  double evaluationStepsLeft_;
};

}  // namespace ingot
