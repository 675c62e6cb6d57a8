#include "support/folding_budget.h"

#include "support/error.h"

namespace ingot {
namespace {

thread_local FoldingBudget* outermost = nullptr;

}  // namespace

FoldingBudget::FoldingBudget(int64_t steps) : steps_(steps) {
  if (!outermost) outermost = this;
}

FoldingBudget::~FoldingBudget() {
  if (outermost == this) outermost = nullptr;
}

void FoldingBudget::allowFor(int64_t storedBytes) {
  if (outermost) outermost->steps_ += storedBytes * limits::foldingStepsPerStoredByte;
}

void FoldingBudget::spend(double steps) {
  if (!outermost) return;
  outermost->spent_ += steps;
  if (outermost->spent_ <= static_cast<double>(outermost->steps_)) return;
  unsupported("computing the model's constants takes more than {} steps, the limit for its size", outermost->steps_);
}

}  // namespace ingot
