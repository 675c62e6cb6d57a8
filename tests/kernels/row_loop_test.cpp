// Programs with row loops, run for real: they must give the very bits of those that go layer by layer.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "graph/interpreter.h"
#include "graph/text.h"
#include "ingot/error.h"
#include "kernels/harness.h"
#include "kernels/random_network.h"
#include "schedule/calls.h"

namespace ingot {
namespace {

class ByRows : public OnEveryTarget {
 protected:
  /// Integers are held against the interpreter, and floats against the default schedule.
  void expectSameBits(const Graph& graph, const Program& byRows, Random& random) const {
    std::vector<Tensor> inputs;
    for (const Port& input : graph.inputs) {
      const int64_t kind = random.integer(0, 2 * awkwardKinds - 1);
      const TensorType& type = input.value.type();
      inputs.push_back(kind < awkwardKinds ? random.tensor(type, static_cast<Awkward>(kind))
                                           : random.tensor(type, -128, 127));
    }
    const std::vector<Tensor> expected = isFloat(inputs[0].dtype())
                                             ? makeRunner(schedule(graph, target()), target())->run(inputs)
                                             : Interpreter(graph).run(inputs);
    const std::vector<Tensor> actual = makeRunner(byRows, target())->run(inputs);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(areClose(actual[i], expected[i])) << toAbridgedString(graph) << toString(byRows);
    }
  }

  /// Every third network gets a limit between its least and its plain size, which makes for longer runs.
  void checkNetworks(DType dtype, int count) const {
    Random random = problems().random();
    for (int checked = 0, tried = 0; checked < count; ++tried) {
      ASSERT_LT(tried, 3 * count + 10) << "too few networks have row loops";
      const Graph graph = randomNetwork(dtype, random.bits());
      const int64_t plain = schedule(graph, target(), {.overwriteInputs = true}).regions.ram();
      Program byRows = schedule(graph, target(), {.goal = Goal::Ram});
      ASSERT_LE(byRows.regions.ram(), plain);
      if (tried % 3 == 2) {
        const int64_t limit = random.integer(byRows.regions.ram(), plain);
        byRows = schedule(graph, target(), {.ramLimit = limit});
        EXPECT_LE(byRows.regions.ram(), limit);
      }
      if (toString(byRows).find("repeat") == std::string::npos) continue;
      expectSameBits(graph, byRows, random);
      ++checked;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, ByRows, everyTarget(), targetLabel);

TEST_P(ByRows, RandomIntegerNetworks) { checkNetworks(DType::I8, scaled(GetParam() == "host" ? 12 : 3)); }

TEST_P(ByRows, RandomFloatNetworks) { checkNetworks(DType::F32, scaled(GetParam() == "host" ? 5 : 1)); }

// By default and in the least RAM, with every port by rows, and at the shortest interval of a few that is possible.
TEST_P(ByRows, RandomNetworksThatCallTheApplication) {
  Random random = problems().random();
  for (int i = 0; i < scaled(GetParam() == "host" ? 12 : 2); ++i) {
    const Graph graph = randomNetwork(i % 3 == 2 ? DType::F32 : DType::I8, random.bits());
    ScheduleOptions options{.goal = i % 2 == 0 ? Goal::Speed : Goal::Ram, .slowdownForRam = 0.02};
    for (const Port& input : graph.inputs) options.rowPorts.inputs.insert(input.name);
    for (const Port& output : graph.outputs) options.rowPorts.outputs.insert(output.name);
    const int64_t ram = schedule(graph, target(), options).regions.ram();
    std::optional<Program> program;
    for (options.yieldCycles = 500; !program; options.yieldCycles *= 3) {
      try {
        program = schedule(graph, target(), options);
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), Error::Kind::Unsupported) << error.what();
      }
    }
    EXPECT_EQ(program->regions.ram(), ram);
    expectSameBits(graph, *program, random);
  }
}

TEST_P(ByRows, TilesOfAnyShapeRoundAlike) {
  const Graph graph = parseGraph(R"(
    input x: float32[1, 47, 5, 2]
    widen = float32[1, 3, 2, 13] random(1, -6, 6)
    wide = conv(x, widen, before=[0, 1], after=[0, 1]) { acc / 7 }
    y = reduce_window(wide, combiner=add, size=[1, 1, 1, 1], stride=[1, 1, 1, 12])
    output y)");
  const Program byRows = schedule(graph, target(), {.goal = Goal::Ram});
  EXPECT_THAT(toString(byRows), testing::HasSubstr("47 runs"));
  Random random(1);
  expectSameBits(graph, byRows, random);
}

TEST_P(ByRows, WindowsThatMoveInJumps) {
  if (target().core().runsFromFlash) GTEST_SKIP() << "only larger processors use Winograd's method";
  const Graph graph = parseGraph(R"(
    input x: float32[1, 78, 16, 1]
    widen = float32[1, 1, 1, 32] random(1, -1, 1)
    mix = float32[3, 3, 32, 32] random(2, -1, 1)
    a = conv(x, widen)
    b = conv(a, mix, before=[1, 1], after=[1, 1])
    y = reduce_window(b, combiner=max, size=[1, 1, 1, 32])
    output y)");
  const Program byRows = schedule(graph, target(), {.goal = Goal::Ram});
  EXPECT_LT(byRows.regions.ram(), 78 * 16 * 32 * 4);
  Random random(1);
  expectSameBits(graph, byRows, random);
}

TEST_P(ByRows, ResizeBetweenTwoLayers) {
  const Graph graph = parseGraph(R"(
    input x: int8[1, 12, 6, 2]
    widen = int8[1, 1, 2, 32] random(1, -9, 9)
    wide = conv(x, widen, accumulator=int32) { int8(acc >> 4) }
    above = gather(wide, int32[24] {0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9, 9, 10, 10, 11}, axis=1)
    below = gather(wide, int32[24] {0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9, 9, 10, 10, 11, 11, 11}, axis=1)
    weights = int32[1, 24, 1, 1] random(2, 0, 4)
    tall = map(above, below, weights) { int8(int32(above) * weights + int32(below) * (4 - weights) >> 2) }
    y = reduce_window(tall, combiner=add, size=[1, 1, 1, 32], accumulator=int32)
    output y)");
  const Program byRows = schedule(graph, target(), {.goal = Goal::Ram});
  EXPECT_LT(byRows.regions.ram(), 12 * 6 * 32 * 5 / 4);
  Random random(1);
  expectSameBits(graph, byRows, random);
}

TEST_P(ByRows, ProjectionInsideItsLoop) {
  const Graph graph = parseGraph(R"(
    input x: int8[12, 5]
    input h: int32[16]
    w = int8[5, 16] random(1, -9, 9)
    v = int8[5, 16] random(2, -9, 9)
    forward = matmul(x, w, accumulator=int32)
    other = matmul(x, v, accumulator=int32)
    backward = slice(other, starts=[11, 0], steps=[-1, 1], shape=[12, 16])
    y = loop(h, forward, backward, trips=12, carried=1) {
      input trip: int32[]
      input old: int32[16]
      input ahead: int32[12, 16]
      input behind: int32[12, 16]
      a = gather(ahead, trip, axis=0)
      b = gather(behind, trip, axis=0)
      new = map(old, a, b) { (old >> 1) + a - b * 2 }
      output new
    }
    output y)");
  const Program byRows = schedule(graph, target(), {.goal = Goal::Ram});
  EXPECT_THAT(toString(byRows), testing::AllOf(testing::HasSubstr("[0, 1) +1"), testing::HasSubstr("[11, 12) -1")));
  Random random(1);
  expectSameBits(graph, byRows, random);
}

TEST_P(ByRows, AMicrocontrollerProjectsAFewStepsAtATimeByDefault) {
  for (const std::string_view order : {"starts=[0, 0]", "starts=[23, 0], steps=[-1, 1]"}) {
    const Graph graph = parseGraph(fmt::format(R"(
      input x: int8[24, 16]
      input h: int32[1, 32]
      input extra: int32[24, 1]
      p = matmul(x, int8[16, 32] random(1, -99, 99), accumulator=int32, input_zero=3) {{ acc + extra }}
      ordered = slice(p, {}, shape=[24, 32])
      each = reshape(ordered, shape=[24, 1, 32])
      last, all = loop(h, each, trips=24, carried=1) {{
        input trip: int32[] input old: int32[1, 32] input rows: int32[24, 1, 32]
        row = gather(rows, trip, axis=0)
        new = matmul(old, int32[32, 32] random(2, -9, 9)) {{ (acc >> 6) + row }}
        output new, new
      }}
      output all)",
                                               order));
    const Program program = schedule(graph, target());
    if (target().core().runsFromFlash) EXPECT_LT(program.regions[Region::Activations].bytes, 24 * 32 * 4);
    Random random(1);
    expectSameBits(graph, program, random);
  }
}

TEST_P(ByRows, ProductsWithOtherConstantsShareTheirWeights) {
  constexpr int steps = 6;
  for (const auto& [rows, size] : {std::pair(1, 1), std::pair(9, 1), std::pair(6, 3)}) {
    std::string text = fmt::format("w = int8[{0}, {0}, 96, 19] random(1, -127, 127)\n", size);
    for (int i = 0; i < steps; ++i) {
      text += fmt::format(R"(
        input x{0}: int8[1, {1}, {1}, 96]
        b{0} = int32[1, 1, 1, 19] random(1{0}, -999, 999)
        m{0} = int32[1, 1, 1, 19] random(2{0}, 1100000000, 2100000000)
        s{0} = int32[1, 1, 1, 19] random(3{0}, -11, -8)
        y{0} = conv(x{0}, w, input_zero={0}) {{ int8(clamp(rescale_twice(acc + b{0}, m{0}, s{0}) - {0}, -128, 127)) }}
        output y{0})",
                          i, rows);
    }
    const Graph graph = parseGraph(text);
    const auto constantBytes = [](const Program& program) { return program.regions[Region::Constants].bytes; };
    const Graph first = parseGraph(text.substr(0, text.find("input x1")));
    const Program program = schedule(graph, target(), {.spareFlashBytes = 0});
    EXPECT_LT(constantBytes(program), steps / 2 * constantBytes(schedule(first, target(), {.spareFlashBytes = 0})));
    Random random(1);
    expectSameBits(graph, program, random);
    expectSameBits(graph, schedule(graph, target()), random);
  }
}

TEST(RamLimit, IsNeverSlowerThanTheLeastRam) {
  const Target& target = targetNamed("cortex-m4");
  const Graph graph = parseGraph(R"(
    input x: int8[1, 25, 5, 4]
    a = conv(x, int8[1, 1, 4, 64] random(1, -127, 127)) { int8(acc >> 8) }
    b = conv(a, int8[1, 1, 64, 64] random(2, -127, 127)) { int8(acc >> 8) }
    c = conv(b, int8[3, 3, 1, 64] random(3, -127, 127), groups=64, before=[1, 1], after=[1, 1]) { int8(acc >> 8) }
    y = conv(c, int8[1, 1, 64, 4] random(4, -127, 127)) { int8(acc >> 8) }
    output y)");
  const Program least = schedule(graph, target, {.goal = Goal::Ram});
  for (int64_t limit = least.regions.ram(); limit < 16'000; limit += limit / 4) {
    const Program limited = schedule(graph, target, {.ramLimit = limit});
    EXPECT_LE(limited.regions.ram(), limit);
    EXPECT_LE(cyclesOf(limited.inference, target.core()), cyclesOf(least.inference, target.core())) << limit;
  }
}

}  // namespace
}  // namespace ingot
