#include <algorithm>
#include <map>

#include "glow/import/dialect.h"
#include "glow/import/name_table.h"
#include "glow/import/recurrent_states.h"
#include "support/error.h"

namespace ingot::glow {
namespace {

/// How many of Glow's nodes bear the operator's name. The transposes around an operator on images do.
int nodesNamedAfter(std::string_view type) {
  static const std::map<std::string_view, int> counts = {
      {"AveragePool", 3},  {"Constant", 0}, {"Conv", 4},        {"ConvTranspose", 4},
      {"DepthToSpace", 3}, {"Dropout", 0},  {"Identity", 0},    {"GlobalAveragePool", 3},
      {"LRN", 3},          {"MaxPool", 3},  {"Resize", 3},      {"RoiAlign", 3},
      {"Shape", 0},        {"Upsample", 3}, {"SpaceToDepth", 3}};
  const auto found = counts.find(type);
  return found == counts.end() ? 1 : found->second;
}

void addNode(NameTable& names, const onnx::NodeProto& node) {
  if (node.type == "Constant" || node.type == "Shape") names.take(node.outputs.front());
  if (node.type == "Softmax" || node.type == "LogSoftmax") names.addSoftmaxHelpers();
  names.addOperator(glowNameOf(node), nodesNamedAfter(node.type));
}

}  // namespace

std::string glowNameOf(const onnx::NodeProto& node) {
  if (!node.name.empty()) return std::string(node.name);
  return node.outputs.empty() ? std::string(node.type) : fmt::format("{}_{}", node.type, node.outputs[0]);
}

void arrangePlaceholders(Graph& graph, const onnx::GraphProto& model, const GlowModelOptions& options) {
  const auto positionOf = [&](const Port& input) {
    return std::ranges::find(options.inputs, input.name, &GlowInput::name) - options.inputs.begin();
  };
  std::ranges::stable_sort(graph.inputs, {}, positionOf);

  NameTable names;
  const auto firstUnlisted = std::ranges::find(graph.inputs, std::ssize(options.inputs), positionOf);
  std::for_each(graph.inputs.begin(), firstUnlisted, [&](Port& input) { names.nameInput(input); });
  for (const onnx::TensorProto& initializer : model.initializers) names.take(initializer.name);
  std::for_each(firstUnlisted, graph.inputs.end(), [&](Port& input) { names.nameInput(input); });

  auto state = graph.states.begin();
  for (const onnx::NodeProto& node : model.nodes) {
    if (options.exportRnnStates && RecurrentStates::isRecurrent(node)) {
      for (const std::string& name : stateNamesOf(node)) {
        state = std::ranges::find(state, graph.states.end(), name, &State::name);
        ensure(state != graph.states.end(), "a recurrent layer has no state");
        state++->name = names.take(name);
      }
    }
    addNode(names, node);
  }
  names.nameOutputs(graph.outputs);
}

}  // namespace ingot::glow
