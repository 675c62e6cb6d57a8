#include <fmt/core.h>
#include <gmock/gmock.h>

#include "graph/builder.h"
#include "graph/interpreter.h"
#include "graph/random.h"
#include "graph/text.h"
#include "optimize/bodies.h"
#include "optimize/fusion_limits.h"
#include "optimize/passes/fit_sums.h"
#include "optimize/passes/simplify_formulas.h"
#include "optimize/pipeline.h"
#include "optimize/random_graph.h"
#include "optimize/rewrite_case.h"
#include "optimize/rewriter.h"
#include "optimize/same_results.h"

namespace ingot {
namespace {

using passes::Values;

TEST(Passes, RewriteAsTheirCasesSay) {
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(INGOT_CASES)) {
    for (const RewriteCase& rewriteCase : readRewriteCases(file)) {
      SCOPED_TRACE(file.path().filename().string() + ": " + rewriteCase.title);
      const RewriteOutcome outcome = runRewriteCase(rewriteCase);
      EXPECT_EQ(outcome.actual, outcome.expected);
      EXPECT_EQ(outcome.difference, "");
      ++count;
    }
  }
  EXPECT_GT(count, 0);
}

TEST(Pipeline, KeepsTheResultsOfRandomGraphs) {
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    const Graph graph = randomGraph(seed);
    ASSERT_EQ(differenceBetween(graph, optimize(randomGraph(seed)), seed), "") << "seed " << seed << '\n'
                                                                               << toAbridgedString(graph);
  }
}

/// Some rows along the axis, perhaps every other one or backwards.
Value someRows(GraphBuilder& builder, Value x, int axis, Random& random) {
  const int64_t extent = x.shape()[axis];
  const int64_t step = random.integer(1, 2);
  const int64_t count = random.integer(1, std::min<int64_t>((extent - 1) / step + 1, 3));
  const int64_t reach = (count - 1) * step;
  const int64_t first = std::clamp<int64_t>(random.integer(-3, extent + 3), 0, extent - 1 - reach);
  return random.integer(0, 3) == 0 ? builder.sliceAxis(x, axis, first + reach, count, -step)
                                   : builder.sliceAxis(x, axis, first, count, step);
}

Value someLayer(GraphBuilder& builder, Value x, Random& random) {
  const auto window = [&](int axis) {
    const int64_t size = random.integer(1, std::min<int64_t>((x.shape()[axis] + 1) / 2, 3));
    return WindowAxis{size, random.integer(1, 2), random.integer(1, 2), random.integer(0, 3), random.integer(0, 3)};
  };
  const auto weights = [&](const Shape& shape) { return builder.constant(random.tensor({DType::I32, shape}, -3, 3)); };
  const std::array windows{window(1), window(2)};
  const Product product{.accumulator = DType::I32, .inputZero = 3};
  switch (random.integer(0, 7)) {
    case 0: return builder.conv(x, weights({windows[0].size, windows[1].size, 2, 2}), windows, 1, product);
    case 1: return builder.reduceWindow(x, Combiner::Max, {{}, windows[0], windows[1], {}});
    case 2: return builder.pad(x, {0, 2, 0, 0}, {0, 1, 3, 0}, Scalar::ofInteger(DType::I32, random.integer(0, 1)));
    case 3: return builder.transpose(x, {0, 2, 1, 3});
    case 4: return builder.matmul(x, weights({2, 2}), product);
    case 5: return builder.gather(x, builder.constant(random.tensor({DType::I32, {9}}, 0, x.shape()[1] - 1)), 1);
    case 6:
      return builder.reduce(builder.concat({x, builder.map(std::plus(), x, weights({x.shape()[2], 1}))}, 0),
                            Combiner::Max, {0});
    default:
      return builder.map(std::plus(), x,
                         builder.reduceWindow(x, Combiner::Add, {{}, {.size = 3, .before = 2}, {}, {}}));
  }
}

TEST(Pipeline, KeepsTheResultsOfCroppedLayers) {
  int64_t before = 0;
  int64_t after = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    GraphBuilder builder;
    Value x = builder.addInput("x", {DType::I32, {2, 14, 11, 2}});
    for (int64_t layers = random.integer(1, 5); layers > 0; --layers) x = someLayer(builder, x, random);
    builder.addOutput("y", someRows(builder, someRows(builder, x, 1, random), 2 * static_cast<int>(seed % 2), random));
    if (seed % 3 == 0) builder.addOutput("z", someRows(builder, x, 1, random));
    const Graph graph = std::move(builder).finish();
    const Graph optimized = optimize(graph);
    ASSERT_EQ(differenceBetween(graph, optimized, seed), "") << toAbridgedString(graph);
    before += countMacs(graph);
    after += countMacs(optimized);
  }
  EXPECT_LT(after, before / 2);
}

TEST(Pipeline, KeepsTheResultsOfSlicedLoops) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    GraphBuilder builder;
    const Value x = builder.addInput("x", {DType::I32, {16, 3}});
    const Values first{builder.constant(Scalar::ofInteger(DType::Bool, 1)), builder.addInput("h", {DType::I32, {3}})};
    const int64_t last = random.integer(0, 20);
    const auto step = [&](GraphBuilder& body, Value trip, const Values& carried) -> Values {
      const Value next = body.map(std::plus(), carried[1], body.gather(x, trip, 0));
      return {body.map([&](const Expr& t) { return t < last; }, trip), next, next, carried[1]};
    };
    const Values results = builder.loop(16, seed % 4 == 0, first, step);
    builder.addOutput("a", someRows(builder, results[2], 0, random));
    if (seed % 3 != 0) builder.addOutput("b", someRows(builder, results[random.integer(2, 3)], 0, random));
    if (seed % 5 < 2) builder.addOutput("c", results[1]);
    const Graph graph = std::move(builder).finish();
    ASSERT_EQ(differenceBetween(graph, optimize(graph), seed), "") << toAbridgedString(graph);
  }
}

TEST(Pipeline, CutsALongChainIntoBoundedFormulas) {
  constexpr int length = 1000;
  GraphBuilder builder;
  Value x = builder.addInput("x", {DType::F32, {4}});
  for (int i = 0; i < length; ++i) x = builder.map([](const Expr& v) { return tanh(v); }, x);
  builder.addOutput("y", x);

  const Graph graph = optimize(std::move(builder).finish());
  EXPECT_EQ(graph.nodes.size(), 1 + (length + passes::maxFusedOperations - 1) / passes::maxFusedOperations);
}

TEST(Pipeline, CanKeepDeadChannels) {
  const std::string text = R"(
    input x: float32[1, 1]
    a = matmul(x, float32[1, 4] {1, 2, 0, 0})
    y = matmul(a, float32[4, 1] {1})
    output y)";
  EXPECT_EQ(countMacs(optimize(parseGraph(text))), 4);
  EXPECT_EQ(countMacs(optimize(parseGraph(text), {.removeDeadChannels = false})), 8);
}

/// Whether the pass changes a formula of the bytes `a` and `b`. Either way, no pair of them may get another result.
bool fitsExactly(const std::string& formula, DType dtype = DType::I8) {
  const Graph graph = parseGraph(fmt::format(
      "input a: {0}[256, 1] input b: {0}[1, 256] y = map(a, b) {{ {1} }} output y", nameOf(dtype), formula));
  const Graph fitted = passes::fitSums(graph);
  const Tensor all = Tensor::generate({dtype, {256}}, [&](int64_t i) { return Scalar::ofInteger(dtype, i); });
  const std::vector inputs{all.reshaped({256, 1}), all.reshaped({1, 256})};
  EXPECT_TRUE(Interpreter(graph).run(inputs) == Interpreter(fitted).run(inputs)) << formula;
  return !passes::isUnchanged(graph, fitted);
}

TEST(FitSums, KeepsEveryResultOfMostQuantizedSums) {
  constexpr int count = 12;
  Random random(1);
  int fitted = 0;
  for (int i = 0; i < count; ++i) {
    const char sign = i % 3 == 0 ? '-' : '+';
    const auto zeros = random.tensor({DType::I32, {3}}, -100, 100).integers();
    const auto multipliers = random.tensor({DType::I32, {2}}, 1 << 30, INT32_MAX).integers();
    const auto scales = random.tensor({DType::F32, {3}}, 0.02, 0.1).reals();
    const std::string integers = fmt::format(
        "int8(clamp(rescale_twice(rescale_twice(int32(a) - {} << 20, {}, -1) {} "
        "rescale_twice(int32(b) - {} << 20, 1073741824, 0), {}, -18) + {}, {}, 127))",
        zeros[0], multipliers[0], sign, zeros[1], multipliers[1], zeros[2], i % 2 == 0 ? -128 : zeros[2]);
    const std::string floats =
        fmt::format("uint8(round_even((float32(int32(a) - 100) * {} {} float32(b) * {}) / {}) + 90)", scales[0], sign,
                    scales[1], scales[2]);
    fitted += fitsExactly(integers) + fitsExactly(floats, DType::U8);
  }
  EXPECT_GE(fitted, 2 * count - 2);
}

TEST(FitSums, RoundsExactTiesAwayFromZero) {
  EXPECT_TRUE(fitsExactly(
      "int8(clamp(rescale_twice((int32(a) << 19) + (int32(b) - 9 << 19), 1073741824, -19) + 7, -128, 127))"));
}

TEST(Rewrite, SharesTheNodesBeforeTheFirstChange) {
  const Graph graph = parseGraph(R"(
    input x: float32[4]
    a = map() { -x }
    b = softmax(a, axis=0)
    c = map() { exp(b) }
    output c)");
  EXPECT_TRUE(passes::isUnchanged(graph, passes::simplifyFormulas(graph)));

  const Graph changed = passes::rewrite(graph, [](passes::Rewriter& rewriter, const Node& node) {
    return node.as<op::Softmax>() ? rewriter.softmax(node.operands[0], 0, /*logarithm=*/true) : Value();
  });
  ASSERT_EQ(changed.nodes.size(), 4);
  EXPECT_EQ(changed.nodes[1], graph.nodes[1]);
  EXPECT_EQ(changed.nodes[3]->operands[0], changed.nodes[2]->result());
  EXPECT_FALSE(passes::isUnchanged(graph, changed));
}

}  // namespace
}  // namespace ingot
