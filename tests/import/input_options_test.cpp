#include "import/input_options.h"

#include <gmock/gmock.h>

#include "ingot/error.h"

namespace ingot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Inputs audio[batch, samples], memory[2, batch] and rate[]; the output "next" is the memory.
ImportedModel importWith(const ImportOptions& options) {
  using Dimensions = std::vector<DeclaredDimension>;
  InputOptions ports(options,
                     {{"audio", DType::F32, Dimensions{{{}, "batch"}, {{}, "samples"}}},
                      {"memory", DType::F32, Dimensions{{2}, {{}, "batch"}}},
                      {"rate", DType::I16, Dimensions{}}},
                     {"sound", "next"});
  GraphBuilder builder;
  ImportedModel model;
  const std::vector<Value> inputs = ports.addInputs(builder, model.notes);
  ports.addOutput(builder, "sound", inputs[0]);
  ports.addOutput(builder, "next", inputs[1]);
  model.graph = std::move(builder).finish();
  return model;
}

TEST(InputOptions, ALeadingSymbolDefaultsToOneEverywhere) {
  const ImportedModel model = importWith({.dimensions = {{"samples", 8}}});
  EXPECT_THAT(model.graph.inputs[0].value.shape(), ElementsAre(1, 8));
  EXPECT_THAT(model.graph.inputs[1].value.shape(), ElementsAre(2, 1));
  EXPECT_THAT(model.notes, ElementsAre(HasSubstr("--dim batch=N")));
}

TEST(InputOptions, AShapeBindsItsSymbols) {
  const ImportedModel model = importWith({.inputShapes = {{"audio", {3, 8}}}});
  EXPECT_THAT(model.graph.inputs[1].value.shape(), ElementsAre(2, 3));
  EXPECT_TRUE(model.notes.empty());
}

TEST(InputOptions, ValuesAndStatesAreNoPorts) {
  const Graph graph = importWith({.dimensions = {{"samples", 8}},
                                  .inputValues = {{"rate", {16000}}, {"memory", {1, 2}}},
                                  .states = {{"memory", "next"}}})
                          .graph;
  EXPECT_EQ(graph.inputs.size(), 1);
  EXPECT_EQ(graph.outputs.size(), 1);
  ASSERT_EQ(graph.states.size(), 1);
  EXPECT_THAT(graph.states[0].initial.reals(), ElementsAre(1, 2));
}

TEST(InputOptions, MistakesAreExplained) {
  const auto applying = [](ImportOptions options) {
    options.dimensions.emplace("samples", 8);
    return [options] { importWith(options); };
  };
  const auto complains = [](const char* part) { return testing::ThrowsMessage<Error>(HasSubstr(part)); };
  EXPECT_THAT([] { importWith({}); }, complains("add --dim samples=N, --dim samples=1..N or --input-shape audio=1xN"));
  EXPECT_THAT(applying({.dimensions = {{"time", 1}}}), complains("it has 'batch', 'samples'"));
  EXPECT_THAT(applying({.inputShapes = {{"audio", {1}}}}), complains("rank 2"));
  EXPECT_THAT(applying({.inputValues = {{"rate", {48000}}}}), complains("int16 cannot hold"));
  EXPECT_THAT(applying({.inputValues = {{"memory", {1, 2, 3}}}}), complains("3 values"));
  EXPECT_THAT(applying({.states = {{"memory", "other"}}}), complains("it has 'next', 'sound'"));
  EXPECT_THAT(applying({.states = {{"memory", "sound"}}}), complains("an output of float32[1, 8]"));
}

}  // namespace
}  // namespace ingot
