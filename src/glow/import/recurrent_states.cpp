#include "glow/import/recurrent_states.h"

#include <algorithm>

#include "glow/import/dialect.h"
#include "import/onnx/scope.h"
#include "support/error.h"

namespace ingot::glow {
namespace {

constexpr size_t firstStateInput = 5;
constexpr size_t firstStateOutput = 1;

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

}  // namespace

std::vector<std::string> stateNamesOf(const onnx::NodeProto& node) {
  std::vector<std::string> names = {glowNameOf(node) + ".Y_h"};
  if (node.type == "LSTM") names.push_back(glowNameOf(node) + ".Y_c");
  return names;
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

}  // namespace ingot::glow
