#include "memory/search.h"

#include <gtest/gtest.h>

#include "memory/heuristics.h"
#include "memory/problems.h"

namespace ingot::memory {
namespace {

using testing::Dice;

constexpr int64_t plenty = 100'000'000;

/// The instance alone, with its buffers in the order of its items.
OffsetProblem problemOf(const Instance& instance) {
  OffsetProblem problem;
  for (const Item& item : instance.items) {
    for (const Partner& leader : item.leaders) {
      problem.overlaps.push_back({static_cast<size_t>(leader.item), problem.buffers.size(), leader.clearance});
    }
    problem.buffers.push_back({item.first, item.end, item.size, item.alignment});
  }
  return problem;
}

void expectFits(const Instance& instance, const Attempt& attempt, int64_t capacity) {
  ASSERT_EQ(attempt.fit, Fit::Fits);
  EXPECT_LE(verifyOffsets(problemOf(instance), attempt.offsets), capacity);
}

// The two searches share no reasoning, and the problems are too large for brute force.
TEST(ExactSearches, AgreeAtEveryCapacity) {
  int refutations = 0;
  int undecided = 0;
  for (uint64_t seed = 0; seed < 1500; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    OffsetProblem problem;
    const int64_t common = dice.roll(1, 2);
    for (int64_t time = 0; time < 9; ++time) {
      int64_t load = 0;
      for (const LiveBuffer& buffer : problem.buffers) load += buffer.upper > time ? buffer.size : 0;
      while (load < 12) {
        const int64_t size = std::min(12 - load, dice.roll(2, 7));
        problem.buffers.push_back({time, time + dice.roll(1, 4), size, seed % 2 ? common * dice.roll(1, 3) : 1});
        load += size;
      }
    }
    for (const Instance& instance : splitIntoInstances(problem)) {
      for (int64_t capacity = lowerBoundOf(instance);; ++capacity) {
        Budget some(2'000'000);
        Budget asMany = some;
        const Attempt stacked = fitBySkyline(instance, capacity, seed, some);
        const Attempt ordered = fitByOrdering(instance, capacity, asMany);
        if (stacked.fit == Fit::GaveUp || ordered.fit == Fit::GaveUp) {
          ++undecided;
          continue;
        }
        ASSERT_EQ(stacked.fit, ordered.fit) << capacity;
        if (stacked.fit != Fit::Impossible) {
          expectFits(instance, stacked, capacity);
          expectFits(instance, ordered, capacity);
          break;
        }
        ++refutations;
      }
    }
  }
  EXPECT_GT(refutations, 1000);
  EXPECT_LT(undecided, refutations / 10);
}

TEST(SkylineSearch, RebuildsCutUpRectanglesWithAnySeed) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    for (const Instance& instance : splitIntoInstances(testing::cutUpRectangle(dice, 250, 1024))) {
      Budget budget(plenty);
      expectFits(instance, fitBySkyline(instance, 1024, seed, budget), 1024);
    }
  }
}

TEST(SweepSearch, RestartsAChainAtTheTop) {
  // Nine steps of 10 down from the top, then up again past a small link.
  OffsetProblem problem;
  for (size_t i = 0; i < 100; ++i) {
    const auto time = static_cast<int64_t>(i);
    problem.buffers.push_back({time, time + 2, i % 10 == 9 ? 90 : 1000});
    if (i > 0) problem.overlaps.push_back({i - 1, i, 10});
  }
  const Instance instance = splitIntoInstances(problem).at(0);
  Budget budget(plenty);
  expectFits(instance, fitBySweep(instance, 1090, budget), 1090);
  EXPECT_EQ(fitBySweep(instance, 1089, budget).fit, Fit::GaveUp);
}

TEST(Layers, PlaceManyLongLivedBuffersTightly) {
  Dice dice(1);
  OffsetProblem problem;
  for (int i = 0; i < 20'000; ++i) {
    const int64_t lower = dice.roll(0, 100'000);
    problem.buffers.push_back({lower, lower + dice.roll(1, 50'000), dice.roll(1, 4096), 1 << dice.roll(0, 4)});
  }
  const Instance instance = splitIntoInstances(problem).at(0);
  EXPECT_LE(verifyOffsets(problemOf(instance), placeInLayers(instance)), lowerBoundOf(instance) * 11 / 10);
}

TEST(Restarts, FollowLubysSequence) {
  std::vector<int64_t> lengths;
  for (uint64_t run = 1; run <= 15; ++run) lengths.push_back(lubyLength(run));
  EXPECT_EQ(lengths, (std::vector<int64_t>{1, 1, 2, 1, 1, 2, 4, 1, 1, 2, 1, 1, 2, 4, 8}));
}

}  // namespace
}  // namespace ingot::memory
