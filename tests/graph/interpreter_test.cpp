#include "graph/interpreter.h"

#include <gmock/gmock.h>

#include "graph/support.h"
#include "graph/text.h"

namespace ingot {
namespace {

using testing::HasSubstr;

Tensor integer(int64_t value) { return Tensor::filled({}, Scalar::ofInteger(DType::I32, value)); }

TEST(Interpreter, GivesTheKnownResults) {
  for (const char* file : {"primitives.txt", "scalar_ops.txt"}) {
    const Graph graph = parseGraph(readCases(file));
    const std::vector<Tensor> results = Interpreter(graph).run({});
    ASSERT_FALSE(results.empty());
    for (size_t i = 0; i < results.size(); i += 2) {
      EXPECT_TRUE(results[i] == results.at(i + 1))
          << graph.outputs[i].name << " is " << testing::PrintToString(results[i].reals());
    }
  }
}

TEST(Interpreter, KeepsStateBetweenInferences) {
  const Graph graph = parseGraph("input x: int32[] state s = int32[] {10} y = map() { s + x } next s = y output s");
  Interpreter interpreter(graph);
  for (int64_t expected : {10, 13, 16})
    EXPECT_EQ(interpreter.run(std::array{integer(3)}), std::vector{integer(expected)});
}

TEST(Interpreter, RefusesBadInputs) {
  const Graph graph = parseGraph("input i: int32[] y = gather(int8[2] {1, 2}, i, axis=0) output y");
  Interpreter interpreter(graph);
  EXPECT_THAT(refusalOf([&] { interpreter.run({}); }), HasSubstr("takes 1 inputs, not 0"));
  EXPECT_THAT(refusalOf([&] { interpreter.run(std::array{Tensor()}); }), HasSubstr("'i' must be int32[]"));
  for (int64_t index : {-1, 2}) {
    EXPECT_THAT(refusalOf([&] { interpreter.run(std::array{integer(index)}); }), HasSubstr("outside an axis of 2"));
  }
}

}  // namespace
}  // namespace ingot
