#include <fmt/core.h>
#include <gmock/gmock.h>

#include "schedule/programs.h"
#include "schedule/regions.h"

namespace ingot {
namespace {

using testing::ElementsAre;

const ScheduleOptions leastRam{.goal = Goal::Ram};

int64_t ringRows(const Call& call) { return call.outputs[0].layout.ring.value_or(Ring{}).rows; }

TEST(RowLoops, AnOutputTrailsItsInput) {
  Scheduled scheduled(R"(
    input x: int8[32, 64]
    y = reduce_window(x, combiner=add, size=[3, 1], before=[1, 0], after=[1, 0])
    output y)",
                      leastRam);
  // Writing row r ends where row r - 1 of the input begins.
  EXPECT_EQ(scheduled.program.inputs[0].offset - scheduled.program.outputs[0].offset, 2 * 64);
  EXPECT_EQ(scheduled.program.regions.ram(), (32 + 2) * 64);
}

TEST(RowLoops, AChainOfTrailingLayersGoesDownAndUpAgain) {
  Scheduled scheduled(threeWindows, leastRam);
  EXPECT_EQ(scheduled.program.regions.ram(), (32 + 2) * 64);
  EXPECT_THAT(scheduled.steps(), ElementsAre("repeat", "repeat", "repeat"));
  EXPECT_EQ(scheduled.callInLoop(0, 0).pace->rowAdvance, 1);
  EXPECT_EQ(scheduled.callInLoop(0, 1).pace->rowAdvance, -1);
}

TEST(RowLoops, ARingHoldsOneWindow) {
  Scheduled scheduled(hourglass, leastRam);
  EXPECT_THAT(scheduled.steps(), ElementsAre("repeat"));
  EXPECT_EQ(ringRows(scheduled.callInLoop(0)), 3);
  EXPECT_EQ(scheduled.callInLoop(1).pace, (Pace{.start = 1, .period = 1, .runs = 32, .rowAdvance = 1}));
  EXPECT_EQ(scheduled.program.regions.ram(), 32 * 16 + 3 * 256);
}

TEST(RowLoops, OnlyLargeTensorsGoThroughTheCacheInRings) {
  const Target desktop{.architecture = Architecture::X86};
  const auto activationBytes = [&](int columns) {
    const Graph graph = parseGraph(fmt::format(R"(
      input x: float32[256, {}]
      a = reduce_window(x, combiner=add, size=[3, 1], before=[1, 0], after=[1, 0])
      y = reduce_window(a, combiner=add, size=[3, 1], before=[1, 0], after=[1, 0])
      output y)",
                                               columns));
    return schedule(graph, desktop).regions[Region::Activations].bytes;
  };
  EXPECT_EQ(activationBytes(64), 256 * 64 * 4);
  EXPECT_LE(activationBytes(1024), 16 * 1024 * 4);
}

TEST(RowLoops, AStrideSlowsTheReaderDown) {
  Scheduled scheduled(R"(
    input x: int8[33, 1, 16]
    w = int8[1, 16, 1] random(1, -9, 9)
    wide = map(x, w) { x * w }
    y = reduce_window(wide, combiner=add, size=[3, 16, 1], stride=[2, 1, 1])
    output y)",
                      leastRam);
  EXPECT_EQ(ringRows(scheduled.callInLoop(0)), 3);
  EXPECT_EQ(scheduled.callInLoop(1).pace, (Pace{.start = 2, .period = 2, .runs = 16, .rowAdvance = 1}));
}

TEST(RowLoops, AResidualWaitsInItsRing) {
  Scheduled scheduled(R"(
    input x: int8[32, 1, 16]
    w = int8[1, 16, 1] random(1, -9, 9)
    wide = map(x, w) { x * w }
    a = reduce_window(wide, combiner=add, size=[3, 16, 1], before=[1, 0, 0], after=[1, 0, 0])
    b = reduce_window(a, combiner=add, size=[7, 1, 1], before=[3, 0, 0], after=[3, 0, 0])
    sum = map(wide, b) { wide + b }
    y = reduce_window(sum, combiner=add, size=[1, 16, 1])
    output y)",
                      leastRam);
  EXPECT_THAT(scheduled.steps(), ElementsAre("repeat"));
  EXPECT_EQ(ringRows(scheduled.callInLoop(0)), 1 + 1 + 3);
  EXPECT_EQ(ringRows(scheduled.callInLoop(1)), 7);
  EXPECT_EQ(scheduled.program.regions.ram(), 32 * 16 + 5 * 256 + 7 * 16 + 16);
}

TEST(RowLoops, RowsThatLastOneTripShareMemory) {
  const Scheduled scheduled(R"(
    input x: int8[8, 1, 16]
    w = int8[1, 64, 1] random(1, -9, 9)
    wide = map(x, w) { x * w }
    narrow = reduce_window(wide, combiner=add, size=[1, 64, 1])
    again = map(narrow, w) { narrow + w }
    y = reduce_window(again, combiner=max, size=[1, 64, 1])
    output y)",
                            leastRam);
  EXPECT_EQ(scheduled.program.regions.ram(), 8 * 16 + 1024 + 16);
}

std::string endingIn(std::string_view dtype, std::string_view ending) {
  return fmt::format(R"(
    input x: {0}[32, 1, 16]
    w = {0}[1, 16, 1] random(1, -9, 9)
    filter = {0}[8192, 4] random(2, -9, 9)
    wide = map(x, w) {{ x * w }}
    flat = reshape(wide, shape=[1, 8192])
    y = {1}
    output y)",
                     dtype, ending);
}

TEST(RowLoops, EndInAPoolingOrDenseLayer) {
  const Scheduled pooling(endingIn("int8", "reduce(wide, combiner=add, axes=[0, 1], accumulator=int32)"), leastRam);
  EXPECT_THAT(pooling.steps(), ElementsAre("fill", "repeat", "epilogue"));
  EXPECT_EQ(pooling.program.regions.ram(), 32 * 16 + 256 + 16 * 4);

  const Scheduled dense(endingIn("int8", "matmul(flat, filter, accumulator=int32)"), leastRam);
  EXPECT_THAT(dense.steps(), ElementsAre("fill", "repeat", "epilogue"));
  EXPECT_EQ(dense.program.regions.ram(), 32 * 16 + 256 + 4 * 4);
  EXPECT_EQ(dense.program.regions[Region::Constants].bytes, 16 + 8192 * 4);
}

TEST(RowLoops, LeaveTheOrderOfAFloatSumAlone) {
  const Scheduled scheduled(endingIn("float32", "reduce(wide, combiner=add, axes=[0, 1])"), leastRam);
  EXPECT_EQ(scheduled.steps().back(), "reduce");
}

TEST(RowLoops, SpareWhatDoesNotSetThePeak) {
  const Scheduled scheduled(R"(
    input x: int8[64, 64]
    small = reduce(x, combiner=add, axes=[1])
    a = reduce_window(small, combiner=add, size=[3, 1])
    y = reduce_window(a, combiner=add, size=[3, 1])
    output y)",
                            leastRam);
  EXPECT_THAT(scheduled.steps(), ElementsAre("reduce", "reduce_window", "reduce_window"));
}

TEST(CheapSavings, AreTakenOnlyWithinTheSlowdown) {
  const auto ram = [](double slowdown) {
    const Scheduled scheduled(hourglass, {.slowdownForRam = slowdown});
    EXPECT_TRUE(scheduled.program.inputsSurvive);
    return scheduled.program.regions.ram();
  };
  EXPECT_GT(ram(0.0001), 32 * 256);
  EXPECT_LT(ram(0.02), 32 * 256 / 2);
}

TEST(RowPorts, AreRingsAndNeverFall) {
  Scheduled scheduled(threeWindows, {.goal = Goal::Ram, .rowPorts = {{"x"}, {"y"}}});
  EXPECT_THAT(scheduled.steps(), ElementsAre("repeat"));
  EXPECT_EQ(scheduled.callInLoop(0).pace->rowAdvance, 1);
  EXPECT_EQ(scheduled.program.regions.ram(), (3 * 3 + 1) * 64);
}

TEST(RamLimit, AGenerousOneLeavesLayersWhole) {
  const Scheduled scheduled(hourglass, {.ramLimit = 32 * (256 + 16)});
  EXPECT_THAT(scheduled.steps(), ElementsAre("map", "reduce_window"));
}

TEST(RamLimit, ATighterOneTakesShorterRuns) {
  for (const auto& [limit, runs] : {std::pair(5000, 4), {3000, 8}, {2000, 16}, {1280, 32}}) {
    Scheduled scheduled(hourglass, {.ramLimit = limit});
    EXPECT_LE(scheduled.program.regions.ram(), limit);
    EXPECT_EQ(scheduled.callInLoop(0).pace->runs, runs) << limit;
  }
}

TEST(RamLimit, AnImpossibleOneGivesTheSmallestProgramAndItsPeak) {
  const Scheduled scheduled(std::string(hourglass) + "\n z = reduce(y, combiner=max, axes=[2])\n output z",
                            {.ramLimit = 100});
  EXPECT_EQ(scheduled.program.regions.ram(), 1280);
  EXPECT_THAT(layersAtPeak(scheduled.program), ElementsAre(0, 1));
}

}  // namespace
}  // namespace ingot
