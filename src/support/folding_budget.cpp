#include "support/folding_budget.h"

#include "support/error.h"

namespace ingot {
namespace {

thread_local FoldingBudget* outermost = nullptr;

}  // namespace

FoldingBudget::FoldingBudget(int64_t steps, double evaluationSteps)
    : steps_(steps), evaluationStepsLeft_(evaluationSteps) {
  if (!outermost) outermost = this;
}

FoldingBudget::~FoldingBudget() {
  if (outermost == this) outermost = nullptr;
}

void FoldingBudget::allowFor(int64_t storedBytes) {
  if (!outermost) return;
  outermost->steps_ += storedBytes * limits::foldingStepsPerStoredByte;
  outermost->evaluationStepsLeft_ += static_cast<double>(storedBytes * limits::evaluationStepsPerStoredByte);
}

void FoldingBudget::spend(double steps) {
  if (outermost) outermost->spent_ += steps;
  foresee(0);
}

void FoldingBudget::foresee(double steps) {
  if (!outermost || outermost->spent_ + steps <= static_cast<double>(outermost->steps_)) return;
  overLimit("computing the model's constants takes more than {} steps, the limit for its size", outermost->steps_);
}

double FoldingBudget::offerForEvaluation() {
  if (!outermost) return unlimited;
  return outermost->evaluationStepsLeft_ / 2;
}

void FoldingBudget::countEvaluation(double steps) {
  if (outermost) outermost->evaluationStepsLeft_ -= steps;
}

}  // namespace ingot
