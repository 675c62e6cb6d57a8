#include "graph/builder.h"

#include <gmock/gmock.h>

#include "graph/interpreter.h"
#include "graph/support.h"
#include "graph/text.h"
#include "graph/verifier.h"

namespace ingot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Values = GraphBuilder::Values;

Scalar int32(int64_t value) { return Scalar::ofInteger(DType::I32, value); }

Value add(GraphBuilder& builder, Value a, Value b) {
  return builder.map([](const Expr& x, const Expr& y) { return x + y; }, a, b);
}

TEST(Builder, AddsNothingForTheOperandItself) {
  GraphBuilder builder;
  const Value x = builder.addInput("x", {DType::I32, {2, 1}});
  const Values same{builder.reshape(x, {2, 1}),
                    builder.transpose(x, {0, 1}),
                    builder.sliceAxis(x, 1, 0, 1, -9),
                    builder.broadcast(x, {2, 1}),
                    builder.pad(x, {0, 0}, {0, 0}, int32(0)),
                    builder.concat({x}, 0),
                    builder.cast(x, DType::I32),
                    builder.reduce(x, Combiner::Add, {})};
  EXPECT_EQ(same, Values(same.size(), x));
}

TEST(Builder, NegativePaddingCrops) {
  GraphBuilder builder;
  const Value x = builder.iota({DType::I32, {3}}, 0);
  EXPECT_THAT(builder.evaluate(builder.pad(x, {-1}, {1}, int32(9)))->integers(), ElementsAre(1, 2, 9));
  EXPECT_THAT(builder.evaluate(builder.pad(x, {-4}, {2}, int32(9)))->integers(), ElementsAre(9));
  EXPECT_THAT(refusalOf([&] { builder.pad(x, {-2}, {-2}, int32(9)); }), HasSubstr("cannot pad axis 0"));
}

TEST(Builder, BodiesCaptureThroughEveryLevel) {
  GraphBuilder builder;
  const Value flag = builder.addInput("flag", {DType::Bool, {}});
  const Value x = builder.addInput("x", {DType::I32, {}});
  const Value hundred = builder.constant(int32(100));
  const Values results = builder.loop(3, false, {hundred}, [&](GraphBuilder& body, Value trip, const Values& carried) {
    return body.branch(
        flag, [&](GraphBuilder& arm) { return Values{add(arm, carried[0], x)}; },
        [&](GraphBuilder& arm) { return Values{add(arm, trip, hundred)}; });
  });
  EXPECT_EQ(results[0].node->operands, (Values{hundred, flag, x}));
  builder.addOutput("y", results[0]);
  const Graph graph = std::move(builder).finish();
  verify(graph);
  for (const auto& [condition, expected] : {std::pair{1, 121}, std::pair{0, 102}}) {
    const std::array inputs{Tensor::filled({}, int32(condition).to(DType::Bool)), Tensor::filled({}, int32(7))};
    EXPECT_THAT(Interpreter(graph).run(inputs)[0].integers(), ElementsAre(expected));
  }
}

TEST(Builder, EvaluatesInsideAndThroughBodies) {
  GraphBuilder builder;
  const Value one = builder.constant(int32(1));
  const Value two = add(builder, one, one);
  const Values results = builder.loop(4, false, {one}, [&](GraphBuilder& body, Value, const Values& carried) {
    EXPECT_THAT(body.evaluate(add(body, two, one))->integers(), ElementsAre(3));
    EXPECT_FALSE(body.evaluate(carried[0]));
    return Values{add(body, carried[0], two)};
  });
  EXPECT_THAT(builder.evaluate(results[0])->integers(), ElementsAre(9));
  EXPECT_FALSE(builder.evaluate(add(builder, two, builder.addInput("x", {DType::I32, {}}))));
}

TEST(Builder, EvaluatesLongChains) {
  GraphBuilder builder;
  const Value one = builder.constant(int32(1));
  Value sum = one;
  for (int i = 1; i < 100000; ++i) sum = add(builder, sum, one);
  EXPECT_THAT(builder.evaluate(sum)->integers(), ElementsAre(100000));
}

TEST(Builder, DoesNotEvaluateWhatIsOutOfProportion) {
  GraphBuilder builder;
  const Value one = builder.constant(int32(1));
  EXPECT_FALSE(builder.evaluate(builder.broadcast(one, {1 << 15, 1 << 15})));
  const auto count = [&](GraphBuilder& body, Value, const Values& carried) {
    return Values{add(body, carried[0], one)};
  };
  EXPECT_FALSE(builder.evaluate(builder.loop(INT32_MAX, false, {one}, count)[0]));
}

TEST(Verifier, FindsBrokenGraphs) {
  const std::pair<void (*)(Graph&), const char*> breakages[] = {
      {[](Graph& graph) { std::swap(graph.nodes[0], graph.nodes[1]); }, "id is not its position"},
      {[](Graph& graph) { graph.inputs.clear(); }, "each input node"},
      {[](Graph& graph) { graph.outputs[0].value.index = 1; }, "a port's value"},
      {[](Graph& graph) { const_cast<Node&>(*graph.nodes[1]).operands[0] = graph.outputs[0].value; },
       "not an earlier result"},
      {[](Graph& graph) { const_cast<Node&>(*graph.nodes[1]).results[0].shape = {3}; }, "the wrong types"},
      {[](Graph& graph) { const_cast<Node&>(*graph.nodes[1]).op = op::Softmax{1}; }, "has no axis 1"},
  };
  for (const auto& [breakage, message] : breakages) {
    Graph graph = parseGraph("input x: float32[2] y = softmax(x, axis=0) output y");
    breakage(graph);
    EXPECT_THAT(refusalOf([&] { verify(graph); }, Error::Kind::Internal), HasSubstr(message));
  }
}

}  // namespace
}  // namespace ingot
