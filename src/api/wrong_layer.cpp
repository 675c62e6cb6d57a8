#include "api/wrong_layer.h"

#include <unordered_map>

#include <fmt/format.h>

#include "api/build.h"
#include "graph/builder.h"
#include "graph/oracle.h"
#include "graph/slide.h"

namespace ingot {
namespace {

/// The same computation, whose outputs are the results of all its nodes but the constants, in order. What a mask would
/// leave open is 0, since each reader might see something else there.
Graph withEveryResult(const Graph& graph) {
  GraphBuilder builder;
  std::unordered_map<Value, Value> copies;
  for (const Port& input : graph.inputs) copies[input.value] = builder.addInput(input.name, input.value.type());
  for (const State& state : graph.states) copies[state.current] = builder.addState(state.name, state.initial);
  for (const auto& node : graph.nodes) {
    if (!node->as<op::Input>()) {
      std::vector<Value> operands;
      for (const Value operand : node->operands) operands.push_back(copies.at(operand));
      builder.setSources(node->sources);
      // No output can show a ring.
      const auto* slide = node->as<op::Slide>();
      Op op = node->op;
      if (auto* mask = std::get_if<op::Mask>(&op); mask && !mask->fill)
        mask->fill = Scalar::ofInteger(operands[0].dtype(), 0);
      const std::vector<Value> results =
          slide ? expandSlide(builder, *slide, operands) : builder.add(op, operands).allResults();
      for (size_t i = 0; i < results.size(); ++i) copies[node->result(i)] = results[i];
    }
    for (size_t i = 0; i < node->results.size() && !node->as<op::Constant>(); ++i) {
      builder.addOutput(fmt::format("{}.{}", node->id, i), copies.at(node->result(i)));
    }
  }
  for (const State& state : graph.states) builder.updateState(copies.at(state.current), copies.at(state.next));
  return std::move(builder).finish();
}

/// Gives the interpreter each node's operands as the compiled code made them, so that no error carries forward.
std::optional<std::string> firstWrongResult(const Graph& graph, std::span<const Tensor> everyResult, double tolerance) {
  std::unordered_map<Value, Tensor> compiled;
  auto next = everyResult.begin();
  for (const auto& node : graph.nodes) {
    if (node->as<op::Constant>()) continue;
    for (size_t i = 0; i < node->results.size(); ++i) compiled[node->result(i)] = *next++;
    const bool isPartlyOpen = node->as<op::Append>() || (node->as<op::Mask>() && !node->as<op::Mask>()->fill);
    if (node->as<op::Input>() || isPartlyOpen) continue;

    std::vector<Tensor> operands;
    for (const Value operand : node->operands) {
      operands.push_back(operand.stored() ? *operand.stored() : compiled.at(operand));
    }
    const std::vector<Expectation> expected = expectationsOf(*node, operands, tolerance);
    for (size_t i = 0; i < expected.size(); ++i) {
      const Tensor& actual = compiled.at(node->result(i));
      const std::optional<int64_t> position = expected[i].firstMismatch(actual);
      if (!position) continue;
      return fmt::format("the layer '{}' ({}, {}) gives {} for element {}, where the interpreter gives {}",
                         fmt::join(node->sources, "', '"), nameOf(node->op), toString(actual.type()),
                         toString(actual.at(*position)), *position, toString(expected[i].value.at(*position)));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> firstWrongLayer(const Graph& graph, const CompileOptions& options,
                                           std::span<const std::vector<Tensor>> inputs, double tolerance) {
  // With every result as an output, the model would not keep to these.
  CompileOptions unlimited = options;
  unlimited.ramLimit.reset();
  unlimited.flashLimit.reset();
  unlimited.yieldCycles.reset();
  unlimited.inputRows.clear();
  unlimited.outputRows.clear();
  unlimited.memory.banks.clear();
  unlimited.memory.portPointers = false;
  Build build = Build::toRun(unlimited, {});
  build.addOptimized(runnableEntry, withEveryResult(graph));
  const auto runner = build.makeRunner();
  for (const std::vector<Tensor>& step : inputs) {
    if (auto layer = firstWrongResult(graph, runner->run(step), tolerance)) return layer;
  }
  return std::nullopt;
}

}  // namespace ingot
