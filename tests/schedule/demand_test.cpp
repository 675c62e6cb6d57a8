#include <gmock/gmock.h>

#include "schedule/programs.h"

namespace ingot {
namespace {

using testing::ElementsAre;

TEST(Demand, AMaskBoundsWhatLeadsToIt) {
  const Scheduled scheduled(R"(
    input x: int32[16, 8]
    input n: int32[]
    a = map(x) { x * 3 }
    b = reduce_window(a, combiner=add, size=[3, 1], stride=[2, 1])
    y = mask(b, n, axis=0)
    output y)");
  EXPECT_EQ(scheduled.steps().size(), 2);
  EXPECT_THAT(scheduled.steps(), testing::Each(testing::EndsWith("by length")));
}

TEST(Demand, ASumStopsAtAMaskOfZerosButNotAtAnother) {
  const auto stepsWith = [](const std::string& fill) {
    return Scheduled("input x: int32[16, 8] input n: int32[] m = mask(x, n, axis=0, fill=" + fill +
                     ") y = reduce(m, combiner=add, axes=[0]) output y")
        .steps();
  };
  EXPECT_THAT(stepsWith("0"), ElementsAre("reduce, by length"));
  EXPECT_THAT(stepsWith("1"), ElementsAre("mask", "reduce"));
}

TEST(Demand, WhatDecidesALengthIsComputedWhole) {
  const Scheduled scheduled(R"(
    input x: int32[32]
    a = map(x) { x & 1 }
    sum = reduce(a, combiner=add, axes=[0])
    n = reshape(sum, shape=[])
    b = map(a) { a + 2 }
    y = mask(b, n, axis=0)
    output y)");
  EXPECT_THAT(scheduled.steps(), ElementsAre("map", "reduce", "map, by length"));
}

TEST(Demand, AStateIsAppendedToInPlace) {
  Scheduled scheduled(R"(
    input x: int32[1, 8]
    input n: int32[]
    state rows = int32[16, 8] {0}
    more = append(rows, n, x, int32[] {1}, axis=0)
    next rows = more
    output n)");
  EXPECT_THAT(scheduled.steps(), ElementsAre("append", "copy"));
  EXPECT_EQ(scheduled.call(0).inputs[0].buffer, scheduled.call(0).outputs[0].buffer);
}

}  // namespace
}  // namespace ingot
