// Whatever its inputs hold, a bundle stays inside its buffers and does not trap.
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include <fmt/core.h>

#include "graph/interpreter.h"
#include "graph/text.h"
#include "ingot/error.h"
#include "kernels/guarded_run.h"
#include "kernels/harness.h"
#include "kernels/random_network.h"
#include "optimize/pipeline.h"
#include "optimize/random_graph.h"

namespace ingot {
namespace {

using HostileInputs = OnEveryTarget;
INSTANTIATE_TEST_SUITE_P(, HostileInputs, everyTarget(), targetLabel);

std::vector<Tensor> specialInputs(Problems& problems, const Graph& graph) {
  std::vector<Tensor> inputs;
  for (const Port& input : graph.inputs) inputs.push_back(problems.special(input.value.type()));
  return inputs;
}

std::optional<std::vector<Tensor>> interpret(const Graph& graph, std::span<const Tensor> inputs) {
  try {
    return Interpreter(graph).run(inputs);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// The inference fails just when the interpreter's does, and otherwise has its results.
void expectSameOutcomes(Problems problems, std::string_view text, int rounds) {
  const Graph graph = parseGraph(text);
  const GuardedRun guarded(schedule(graph, problems.target()), problems.target(), problems.random());
  for (int round = 0; round < rounds; ++round) {
    const std::vector<Tensor> inputs = specialInputs(problems, graph);
    const auto actual = guarded.run(inputs);
    const auto expected = interpret(graph, inputs);
    ASSERT_EQ(actual.has_value(), expected.has_value());
    for (size_t i = 0; expected && i < expected->size(); ++i) {
      EXPECT_TRUE(areClose((*actual)[i], (*expected)[i])) << graph.outputs[i].name;
    }
  }
}

// A table's index is clamped, but LLVM may drop the clamp of a value that came from an undefined operation.
TEST_P(HostileInputs, ReachNoFurtherThanATablesEnds) {
  std::string text =
      "input f: float32[37] input h: float16[37] input a: int32[37] input b: int32[37]\n"
      "input w: int64[37] input v: int64[37] input c: int8[37] input d: int8[37]\n";
  int count = 0;
  for (const char* index :
       {"a", "int32(f)", "int32(uint8(f))", "int32(int64(f))", "int32(h)", "int32(round_even(f))", "a / b", "a % b",
        "int32(w / v)", "int32(c / d)", "a << b", "a >> b", "int32(uint8(c) >> uint8(d))", "int32(w << v)", "abs(a)",
        "count_leading_zeros(a)", "mul_high(a, b)", "rescale_twice(a, b, int32(c))", "rescale_once(a, b, int32(c))"}) {
    text +=
        fmt::format("y{0} = map() {{ lookup(int16[300] random(1, -999, 999), {1}) }} output y{0}\n", count++, index);
  }
  expectSameOutcomes(problems(), text, scaled(2));
}

TEST_P(HostileInputs, FailTheInferenceBeforeAnIndexIsUsed) {
  expectSameOutcomes(problems(), R"(
    input data: int16[3, 5] input f: float32[1] input w: int64[1]
    source = map() { int64(f) }
    place = map() { w % 4 }
    rows = gather(data, source, axis=0)
    y = scatter(data, place, rows, combiner=add)
    output y)",
                     scaled(10));
}

TEST_P(HostileInputs, AreRankedAndCountLoopsWithinBounds) {
  expectSameOutcomes(problems(), R"(
    input x: float32[3, 19] input limit: int32[]
    best, where = top_k(x, axis=1, k=1)
    least, places = top_k(x, axis=1, k=19, largest=false)
    ranked = gather(x, places, axis=1, batch_axes=1)
    starts = map() { limit > 0 }
    done, rows = loop(starts, limit, x, trips=3, carried=1, conditional=true) {
      input trip: int32[] input goes: bool[] input count: int32[] input all: float32[3, 19]
      row = gather(all, trip, axis=0)
      again = map() { trip + 1 < count }
      output again, row
    }
    output best, where, ranked, rows)",
                     scaled(2));
}

// Results are not compared, since sums of huge numbers depend on their order.
TEST_P(HostileInputs, LeaveRandomGraphsInsideTheirBuffers) {
  Problems source = problems();
  for (int i = 0; i < scaled(GetParam() == "host" ? 12 : 2); ++i) {
    const uint64_t seed = source.random().bits();
    const Graph graph = optimize(i % 2 ? randomGraph(seed) : randomNetwork(i % 4 ? DType::F32 : DType::I8, seed));
    const Goal goal = source.oneOf({Goal::Speed, Goal::Ram, Goal::Size});
    const GuardedRun guarded(schedule(graph, target(), {.goal = goal}), target(), source.random());
    EXPECT_NO_THROW(guarded.run(specialInputs(source, graph))) << toAbridgedString(graph);
  }
}

TEST_P(HostileInputs, WouldBeCaughtReadingOneElementTooFar) {
  const Graph graph = parseGraph("input x: int8[4096] y = map() { -x } output y");
  Program program = schedule(graph, target());
  std::get<Call>(program.inference.at(0).action).inputs.at(0).offset += 1;
  Problems source = problems();
  const GuardedRun guarded(program, target(), source.random());
  EXPECT_THROW(guarded.run(specialInputs(source, graph)), Error);
}

#if defined(__x86_64__)
// Audio hosts run their plug-ins in this mode.
TEST(FlushedDenormals, LetARemainderEnd) {
  const Graph graph = parseGraph("input a: float32[9] input b: float32[9] y = map() { a % b } output y");
  const auto runner = makeRunner(schedule(graph, targetNamed("host")), targetNamed("host"));
  const std::vector inputs{
      Tensor::filled({9}, Scalar::ofReal(DType::F32, 7)),
      Tensor::ofReals({DType::F32, {9}}, std::vector{1e-40, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 1e-44})};
  const unsigned usual = _mm_getcsr();
  _mm_setcsr(usual | _MM_FLUSH_ZERO_ON);
  const std::vector<Tensor> results = runner->run(inputs);
  _mm_setcsr(usual);
  EXPECT_EQ(results[0].at(1).real(), 1);
}
#endif

}  // namespace
}  // namespace ingot
