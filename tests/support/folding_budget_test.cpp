#include "support/folding_budget.h"

#include <thread>

#include <gtest/gtest.h>

#include "ingot/error.h"

namespace ingot {
namespace {

TEST(FoldingBudget, AddsUpWithinItsLifeAndThread) {
  {
    const FoldingBudget budget(100);
    FoldingBudget::allowFor(1);
    FoldingBudget::spend(100);
    std::jthread([] { EXPECT_NO_THROW(FoldingBudget::spend(1e18)); }).join();
    {
      const FoldingBudget inner;
      FoldingBudget::spend(limits::foldingStepsPerStoredByte);
    }
    EXPECT_THROW(FoldingBudget::spend(1), Error);
    EXPECT_THROW(FoldingBudget::check(), Error);
  }
  EXPECT_NO_THROW(FoldingBudget::spend(1e18));
}

}  // namespace
}  // namespace ingot
