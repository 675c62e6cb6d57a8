// Layer by layer: what costs memory or a copy, and what does not.
#include <gmock/gmock.h>

#include "schedule/programs.h"

namespace ingot {
namespace {

using testing::ElementsAre;

TEST(Placement, ViewsCostNothing) {
  const Scheduled scheduled(R"(
    input x: int8[8, 32]
    r = reshape(x, shape=[16, 16])
    t = transpose(r, permutation=[1, 0])
    s = slice(t, starts=[0, 15], steps=[16, -1], shape=[1, 16])
    b = broadcast(s, shape=[4, 16])
    y = map(b) { b + 1 }
    output y)");
  EXPECT_THAT(scheduled.steps(), ElementsAre("map"));
  EXPECT_EQ(scheduled.program.regions[Region::Activations].bytes, 0);
  EXPECT_EQ(scheduled.program.regions[Region::Mutable].bytes, 256 + 64);
}

TEST(Placement, AReshapeThatStridesCannotExpressIsCopiedOnce) {
  const Scheduled scheduled(R"(
    input x: int8[8, 32]
    t = transpose(x, permutation=[1, 0])
    r = reshape(t, shape=[256])
    y = reduce(r, combiner=add, axes=[0])
    output y)");
  EXPECT_THAT(scheduled.steps(), ElementsAre("copy", "reduce"));
  EXPECT_EQ(scheduled.program.regions[Region::Activations].bytes, 256);
}

TEST(Placement, PartsAreComputedInsideTheirConcatenation) {
  const Scheduled scheduled(R"(
    input x: int8[8, 32]
    a = map(x) { x + 1 }
    b = map(x) { x * 3 }
    c = concat(a, b, axis=1)
    y = reduce(c, combiner=add, axes=[0])
    output y)");
  EXPECT_THAT(scheduled.steps(), ElementsAre("map", "map", "reduce"));
  EXPECT_EQ(scheduled.program.regions[Region::Activations].bytes, 512);
}

TEST(Placement, EqualConstantsAreStoredOnce) {
  const Scheduled scheduled(R"(
    input x: int8[4, 64]
    a = int8[4, 64] random(1, -9, 9)
    b = int8[4, 64] random(1, -9, 9)
    c = int8[4, 64] random(2, -9, 9)
    y = map(x, a) { x + a }
    z = map(x, b, c) { x * b + x / c }
    output y
    output z)");
  EXPECT_EQ(scheduled.program.regions[Region::Constants].bytes, 2 * 256);
}

constexpr std::string_view chainOfMaps = R"(
  input x: int8[4, 64]
  a = map(x) { x + 1 }
  b = map(a) { a * 3 }
  c = map(b) { b - 5 }
  y = reduce(c, combiner=add, axes=[0])
  output y)";

TEST(Placement, MapsRunInPlaceButSpareTheInputs) {
  const Regions regions = Scheduled(chainOfMaps).program.regions;
  EXPECT_EQ(regions[Region::Mutable].bytes, 256 + 64);
  EXPECT_EQ(regions[Region::Activations].bytes, 256);
}

TEST(Placement, OverwrittenInputsJoinTheWorkingMemory) {
  const Scheduled scheduled(chainOfMaps, {.overwriteInputs = true});
  EXPECT_FALSE(scheduled.program.inputsSurvive);
  EXPECT_EQ(scheduled.program.regions[Region::Mutable].bytes, 256 + 64);
  EXPECT_EQ(scheduled.program.regions[Region::Activations].bytes, 0);
}

TEST(Placement, WithoutReuseEveryResultKeepsItsMemory) {
  for (const Goal goal : {Goal::Speed, Goal::Ram}) {
    const Scheduled scheduled(chainOfMaps, {.goal = goal, .overwriteInputs = true, .reuseMemory = false});
    EXPECT_TRUE(scheduled.program.inputsSurvive);
    EXPECT_EQ(scheduled.program.regions[Region::Activations].bytes, 3 * 256);
  }
}

TEST(Placement, AMapDoesNotOverwriteWhatItReadsInAnotherOrder) {
  const Scheduled scheduled(R"(
    input x: int8[16, 16]
    a = map(x) { x + 1 }
    t = transpose(a, permutation=[1, 0])
    b = map(a, t) { a - t }
    y = reduce(b, combiner=add, axes=[0])
    output y)");
  EXPECT_EQ(scheduled.program.regions[Region::Activations].bytes, 2 * 256);
}

TEST(Placement, AStateIsUpdatedWhereItLies) {
  const Scheduled scheduled(R"(
    input x: int8[64]
    state total = int8[64] {0}
    sum = map(total, x) { total + x }
    y = map(sum) { sum * 2 }
    next total = sum
    output y)");
  EXPECT_THAT(scheduled.steps(), ElementsAre("map", "map"));
  EXPECT_EQ(scheduled.program.regions[Region::Mutable].bytes, 3 * 64);
  EXPECT_EQ(scheduled.program.regions[Region::Activations].bytes, 0);
}

TEST(Placement, AConstantThatBecomesTheStateIsCopied) {
  const Scheduled scheduled(R"(
    input x: int8[16]
    state last = int8[16] {0}
    c = int8[16] random(1, -9, 9)
    y = map(x, c) { x + c }
    next last = c
    output y)");
  EXPECT_THAT(scheduled.steps(), ElementsAre("map", "copy"));
}

TEST(Placement, ALoopReadsAndCollectsRowsWhereTheyLie) {
  Scheduled scheduled(R"(
    input x: int8[10, 64]
    input h: int8[64]
    last, all = loop(h, x, trips=10, carried=1) {
      input trip: int32[]
      input old: int8[64]
      input rows: int8[10, 64]
      row = gather(rows, trip, axis=0)
      new = map(old, row) { old + row }
      twice = map(new) { new * 2 }
      output new
      output twice
    }
    output all)");
  EXPECT_THAT(scheduled.steps(), ElementsAre("copy", "repeat"));
  EXPECT_EQ(scheduled.loop(1).body.size(), 2);
  EXPECT_EQ(scheduled.program.regions[Region::Activations].bytes, 64);
}

TEST(Order, OneLargeBranchEndsBeforeTheNextBegins) {
  const Scheduled scheduled(R"(
    input x: int8[16, 64]
    a = map(x) { x + 1 }
    b = map(x) { x + 2 }
    c = map(x) { x + 3 }
    p = reduce(a, combiner=add, axes=[0])
    q = reduce(b, combiner=add, axes=[0])
    r = reduce(c, combiner=add, axes=[0])
    y = map(p, q, r) { p + q + r }
    output y)");
  EXPECT_THAT(scheduled.steps(), ElementsAre("map", "reduce", "map", "reduce", "map", "reduce", "map"));
  EXPECT_EQ(scheduled.program.regions[Region::Activations].bytes, 1024 + 3 * 64);
}

TEST(Order, TheCheapestNextStepIsNotAlwaysTaken) {
  const Scheduled scheduled(R"(
    input x: int8[16, 64]
    medium = reduce_window(x, combiner=add, size=[2, 1], stride=[2, 1])
    large = map(x) { x + 1 }
    small = reduce(large, combiner=add, axes=[0])
    y = map(medium, small) { medium + small }
    output y)");
  EXPECT_THAT(scheduled.steps(), ElementsAre("map", "reduce", "reduce_window", "map"));
  EXPECT_EQ(scheduled.program.regions[Region::Activations].bytes, 1024 + 64);
}

TEST(Order, AnOrderThatCannotBeBetteredStays) {
  const Scheduled scheduled(R"(
    input x: int8[16, 64]
    a = cumulate(x, combiner=add, axis=0)
    b = reduce(x, combiner=add, axes=[0])
    y = map(a, b) { a + b }
    output y)");
  EXPECT_THAT(scheduled.steps(), ElementsAre("cumulate", "reduce", "map"));
}

}  // namespace
}  // namespace ingot
