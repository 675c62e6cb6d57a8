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
