#include "ingot/offset_planner.h"

#include <algorithm>
#include <limits>

#include <gmock/gmock.h>

#include "memory/complaint.h"
#include "memory/problems.h"

namespace ingot {
namespace {

using testing::complaintOf;
using testing::Dice;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr int64_t largest = std::numeric_limits<int64_t>::max();

TEST(OffsetPlanner, FindsAndProvesTheHeightOfBruteForce) {
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const OffsetProblem problem = testing::smallProblem(dice, seed % 2 == 1, seed % 4 >= 2);
    const int64_t least = testing::leastHeightByBruteForce(problem);
    const OffsetPlan plan = planOffsets(problem);
    ASSERT_TRUE(testing::isValidByBruteForce(problem, plan.offsets));
    ASSERT_EQ(plan.height, least);
    ASSERT_TRUE(plan.optimal());
    ASSERT_LE(planOffsets(problem, {.steps = 0}).lowerBound, least);
    ASSERT_EQ(planOffsets(problem, {.capacity = least}).fit, Fit::Fits);
    if (least > 0) {
      ASSERT_EQ(planOffsets(problem, {.capacity = least - 1}).fit, Fit::Impossible);
    }
  }
}

TEST(OffsetPlanner, SaysWhenItGivesUp) {
  Dice dice(3);
  const OffsetProblem problem = testing::cutUpRectangle(dice, 200, 1024);
  const OffsetPlan hasty = planOffsets(problem, {.capacity = 1024, .steps = 1000});
  EXPECT_EQ(hasty.fit, Fit::GaveUp);
  EXPECT_FALSE(hasty.optimal());
  EXPECT_DOUBLE_EQ(hasty.efficiency(), 1024.0 / verifyOffsets(problem, hasty.offsets));
  EXPECT_EQ(planOffsets(problem, {.capacity = 1024, .steps = largest}).fit, Fit::Fits);
}

TEST(OffsetPlanner, IgnoresTheOrderOfBuffersAndTheDirectionOfTime) {
  const auto sortedOffsets = [](const OffsetProblem& problem) {
    std::vector<int64_t> offsets = planOffsets(problem, {.steps = 1'000'000}).offsets;
    std::ranges::sort(offsets);
    return offsets;
  };
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Dice dice(seed);
    OffsetProblem problem = testing::cutUpRectangle(dice, 200, 1024);
    const std::vector<int64_t> expected = sortedOffsets(problem);
    std::ranges::shuffle(problem.buffers, std::mt19937(seed));
    EXPECT_EQ(sortedOffsets(problem), expected);
    for (LiveBuffer& buffer : problem.buffers) buffer = {-buffer.upper, -buffer.lower, buffer.size};
    EXPECT_EQ(sortedOffsets(problem), expected);
  }
}

TEST(OffsetPlanner, LetsOutputsTrailTheirInputs) {
  const OffsetProblem problem = {{{0, 2, 100}, {1, 3, 100}, {2, 4, 100}}, {{0, 1, 10}, {1, 2, 20}}};
  const OffsetPlan plan = planOffsets(problem);
  EXPECT_THAT(plan.offsets, ElementsAre(30, 20, 0));
  EXPECT_TRUE(plan.optimal());
}

TEST(OffsetPlanner, TakesExtremeValues) {
  EXPECT_EQ(planOffsets({}).height, 0);
  const int64_t huge = int64_t{1} << 57;
  const OffsetProblem problem = {{{-largest - 1, largest, huge}, {0, largest, huge + 1, 3}, {0, 1, huge}},
                                 {{0, 1, -largest - 1}, {1, 2, largest}}};
  EXPECT_EQ(planOffsets(problem).height, 2 * huge + 1);
  EXPECT_EQ(planOffsets(problem, {.capacity = largest}).fit, Fit::Fits);
}

TEST(OffsetPlanner, RejectsBadProblems) {
  const int64_t limit = int64_t{1} << 60;
  const std::pair<OffsetProblem, const char*> cases[] = {
      {{{{0, 1, 1}, {2, 2, 1}}}, "buffer 1: the lifetime is empty"},
      {{{{0, 1, -1}}}, "negative"},
      {{{{0, 1, largest}}}, "exceeds 2^60"},
      {{{{0, 1, limit}, {0, 1, limit}}}, "together exceed"},
      {{{{0, 1, 1, 0}}}, "alignment 0"},
      {{{{0, 1, 1}}, {{0, 1, 0}}}, "names buffers 0 and 1"},
      {{{{0, 1, 1}}, {{0, 0, 0}}}, "names buffers 0 and 0"},
  };
  for (const auto& each : cases) EXPECT_THAT(complaintOf([&] { planOffsets(each.first); }), HasSubstr(each.second));
  EXPECT_THAT(complaintOf([] { planOffsets({}, {.capacity = -1}); }), HasSubstr("negative"));
}

TEST(Verifier, AgreesWithBruteForce) {
  int valid = 0;
  for (uint64_t seed = 0; seed < 5000; ++seed) {
    Dice dice(seed);
    const OffsetProblem problem = testing::smallProblem(dice, seed % 2 == 1, seed % 4 >= 2);
    std::vector<int64_t> offsets = planOffsets(problem, {.steps = 0}).offsets;
    offsets[dice.roll(0, std::ssize(offsets) - 1)] += dice.roll(-3, 3);
    const bool expected = testing::isValidByBruteForce(problem, offsets);
    ASSERT_EQ(complaintOf([&] { verifyOffsets(problem, offsets); }) == "no error", expected) << seed;
    valid += expected ? 1 : 0;
  }
  EXPECT_THAT(valid, ::testing::AllOf(::testing::Gt(1000), ::testing::Lt(4000)));
  EXPECT_THAT(complaintOf([] { verifyOffsets({{{0, 1, 1}}}, {}); }), HasSubstr("0 offsets for 1 buffers"));
}

TEST(Trace, BecomesLifetimes) {
  const TraceEvent trace[] = {TraceEvent::allocate(7, 10), TraceEvent::allocate(3, 20, 4),
                              TraceEvent::free(7),         TraceEvent::allocate(7, 5),
                              TraceEvent::free(3),         TraceEvent::free(7)};
  EXPECT_THAT(problemFromTrace(trace).buffers,
              ElementsAre(LiveBuffer{0, 2, 10}, LiveBuffer{1, 4, 20, 4}, LiveBuffer{3, 5, 5}));
}

TEST(Trace, MustBalance) {
  const auto complaint = [](std::vector<TraceEvent> trace) { return complaintOf([&] { problemFromTrace(trace); }); };
  const TraceEvent allocate = TraceEvent::allocate(1, 8);
  const TraceEvent free = TraceEvent::free(1);
  EXPECT_EQ(complaint({allocate, free, free}), "event 2 frees handle 1, which is not allocated");
  EXPECT_EQ(complaint({allocate, allocate}), "event 1 allocates handle 1, which is already allocated");
  EXPECT_EQ(complaint({allocate}), "handle 1, which event 0 allocates, is never freed");
  EXPECT_EQ(complaint({TraceEvent::allocate(1, -8), free}), "event 0: the size -8 is negative");
}

TEST(SharedRegion, IsReusedOrDivided) {
  const OffsetProblem functions[] = {{{{0, 2, 10}, {2, 3, 7}}}, {{{0, 1, 16, 16}, {0, 1, 16, 16}}}};
  const OffsetPlan reused = planSharedRegion(functions, Sharing::Reuse);
  EXPECT_THAT(reused.offsets, ElementsAre(0, 0, 0, 16));
  EXPECT_EQ(reused.height, 32);
  EXPECT_TRUE(reused.optimal());

  const OffsetPlan divided = planSharedRegion(functions, Sharing::Separate);
  EXPECT_THAT(divided.offsets, ElementsAre(32, 32, 0, 16));
  EXPECT_EQ(divided.height, 42);
  EXPECT_TRUE(divided.optimal());

  EXPECT_EQ(planSharedRegion(functions, Sharing::Reuse, {.capacity = 31}).fit, Fit::Impossible);
  EXPECT_EQ(planSharedRegion(functions, Sharing::Separate, {.capacity = 41}).fit, Fit::Impossible);
  EXPECT_EQ(planSharedRegion(functions, Sharing::Separate, {.capacity = 42}).fit, Fit::Fits);
}

}  // namespace
}  // namespace ingot
