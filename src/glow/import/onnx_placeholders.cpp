#include <algorithm>
#include <map>

#include "glow/import/dialect.h"
#include "glow/import/name_table.h"
#include "import/onnx/scope.h"

namespace ingot::glow {
namespace {

constexpr size_t firstStateInput = 5;
constexpr size_t firstStateOutput = 1;

std::vector<std::string> stateNamesOf(const onnx::NodeProto& node) {
  std::vector<std::string> names = {glowNameOf(node) + ".Y_h"};
  if (node.type == "LSTM") names.push_back(glowNameOf(node) + ".Y_c");
  return names;
}

TensorType stateTypeOf(const onnx::Scope& scope, const onnx::NodeProto& node) {
  const auto operand = [&](size_t index) {
    const Value value = index < node.inputs.size() ? scope.find(node.inputs[index]).value : Value();
    if (!value || value.rank() != 3) invalid("input {} must be a tensor of rank 3", index);
    return value.type();
  };
  const TensorType x = operand(0);
  const Shape recurrence = operand(2).shape;
  const bool batchFirst = std::ranges::any_of(node.attributes, [](const onnx::AttributeProto& attribute) {
    return attribute.name == "layout" && attribute.integers == Dims{1};
  });
  return {x.dtype, batchFirst ? Shape{x.shape[0], recurrence[0], recurrence[2]}
                              : Shape{recurrence[0], x.shape[1], recurrence[2]}};
}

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

bool RecurrentStates::isRecurrent(const onnx::NodeProto& node) {
  return node.domain.empty() && (node.type == "RNN" || node.type == "GRU" || node.type == "LSTM");
}

/// It starts with a null character, to stay clear of the model's own.
std::string_view RecurrentStates::newName() { return names_.emplace_back('\0' + std::to_string(names_.size())); }

void RecurrentStates::importNode(onnx::Scope& scope, onnx::NodeProto node) {
  const std::vector<std::string> names = stateNamesOf(node);
  const TensorType type = stateTypeOf(scope, node);
  node.name = onnx::nameOf(node);
  node.inputs.resize(std::max(node.inputs.size(), firstStateInput + names.size()));
  node.outputs.resize(std::max(node.outputs.size(), firstStateOutput + names.size()));

  GraphBuilder& builder = scope.builder();
  std::vector<Value> states;
  for (size_t i = 0; i < names.size(); ++i) {
    states.push_back(builder.addState(names[i], Tensor::filled(type.shape, Scalar::ofInteger(type.dtype, 0))));
    scope.define(node.inputs[firstStateInput + i] = newName(), states[i]);
    if (std::string_view& last = node.outputs[firstStateOutput + i]; last.empty()) last = newName();
  }
  scope.importNode(node);
  for (size_t i = 0; i < names.size(); ++i) {
    builder.updateState(states[i], scope.find(node.outputs[firstStateOutput + i]).value);
  }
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
