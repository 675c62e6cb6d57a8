#include <gmock/gmock.h>

#include "codegen/handmade_program.h"
#include "graph/text.h"
#include "schedule/schedule.h"

namespace ingot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(KernelFacts, DecideVariantsAndImportsWhateverTheLayersAreCalled) {
  const Target target = targetNamed("x86-64");
  const Graph graph = parseGraph(R"(
    input x: int8[4, 16]
    y = matmul(x, int8[16, 8] random(1, -9, 9), accumulator=int32)
    z = custom(y, type="Scale", function="scale", results=(int32[4, 8]), inputs=(given))
    output z)");
  Program program = schedule(graph, target, {});
  const ObjectCode code = generateObject(program, target);
  EXPECT_THAT(code.customFunctions, ElementsAre("scale"));
  EXPECT_THAT(std::string(code.file.text()), HasSubstr("avxvnni"));

  for (Layer& layer : program.layers) layer.description = "reworded";
  const ObjectCode reworded = generateObject(program, target);
  EXPECT_EQ(reworded.customFunctions, code.customFunctions);
  EXPECT_EQ(reworded.file.text(), code.file.text());
}

TEST(KernelFacts, LeaveOutAVariantThatNoKernelGainsFrom) {
  const Target target = targetNamed("x86-64");
  const Graph graph = parseGraph("input x: float32[4]  y = map(x) { x * x }  output y");
  Program program = schedule(graph, target, {});
  program.layers[0].description = "pmaddwd";
  EXPECT_THAT(std::string(generateObject(program, target).file.text()), Not(HasSubstr("avxvnni")));
}

}  // namespace
}  // namespace ingot
