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

TEST(FoldingBudget, ForeseesWithoutSpending) {
  const FoldingBudget budget(100);
  FoldingBudget::spend(40);
  EXPECT_THROW(FoldingBudget::foresee(61), Error);
  EXPECT_NO_THROW(FoldingBudget::foresee(60));
  EXPECT_NO_THROW(FoldingBudget::spend(60));
}

TEST(FoldingBudget, OffersHalfOfTheShareThatIsLeft) {
  EXPECT_EQ(FoldingBudget::offerForEvaluation(), FoldingBudget::unlimited);
  const FoldingBudget budget(1000, 100);
  FoldingBudget::countEvaluation(40);
  EXPECT_EQ(FoldingBudget::offerForEvaluation(), 30);
  FoldingBudget::allowFor(2);
  EXPECT_EQ(FoldingBudget::offerForEvaluation(), 30 + limits::evaluationStepsPerStoredByte);
}

}  // namespace
}  // namespace ingot
