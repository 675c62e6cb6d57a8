#include "api/calibration.h"

#include "api/info.h"
#include "fuzz/readers.h"
#include "graph/builder.h"
#include "support/error.h"
#include "support/tool.h"

namespace ingot::fuzz {
namespace {

/// Takes `x`, and if its length varies also `y`.
Graph takerOfSamples(bool varies) {
  GraphBuilder builder;
  builder.addInput("x", {DType::F32, {1, 3}});
  if (varies) builder.addInput("y", {DType::I64, {2}});
  if (varies) builder.addInput("n", {DType::I32, {}});
  Graph graph = std::move(builder).finish();
  if (varies) graph.inputs[0].varying = {{1, "n", 0}};
  return graph;
}

void readSamplesFor(const Graph& graph, const std::string& file) {
  constexpr int64_t enoughSamples = 200;
  quantizer::Samples samples(graph);
  const auto stopEarly = [&](std::string_view) {
    if (samples.count() >= enoughSamples) unsupported("that will do");
  };
  readSamples({.calibration = file}, infoOf(graph.inputs), {.progress = stopEarly}, samples);
  samples.check();
  int64_t visited = 0;
  samples.forEach(quantizer::Samples::Part::Fitted, [&](const auto& step) { visited += step.position.has_value(); });
  ensure(visited == samples.fittedCount(), "a sample is lost");
}

}  // namespace

void calibration(Input input) {
  static const TemporaryFolder folder;
  static const std::array graphs{takerOfSamples(false), takerOfSamples(true)};
  const std::string file = folder.write("samples", asText(input));
  for (const Graph& graph : graphs) tolerateRefusal([&](Input) { readSamplesFor(graph, file); }, input);
}

}  // namespace ingot::fuzz
