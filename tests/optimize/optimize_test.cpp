#include <gmock/gmock.h>

#include "graph/builder.h"
#include "graph/text.h"
#include "optimize/bodies.h"
#include "optimize/fusion_limits.h"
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
