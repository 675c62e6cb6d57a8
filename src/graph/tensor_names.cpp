#include "graph/tensor_names.h"

#include <algorithm>

#include "graph/axis_groups.h"
#include "graph/builder.h"

namespace ingot {
namespace {

/// The name of a transpose's operand, given that of its result. There is none if a reshape has split or merged axes.
SharedName beforeTranspose(const TensorName& name, const Shape& operand, const Dims& permutation) {
  const Dims ofModel = withoutUnitAxes(name.shape, name.axes);
  const Dims ofOperand = withoutUnitAxes(operand, permutation);
  const auto sameExtent = [&](int64_t a, int64_t b) { return name.shape[a] == operand[b]; };
  if (!std::ranges::equal(ofModel, ofOperand, sameExtent)) return nullptr;

  TensorName moved = name;
  if (permute(name.shape, name.axes) == permute(operand, permutation)) {
    moved.axes = permute(name.axes, invertPermutation(permutation));
  } else {
    Dims sorted = ofOperand;
    std::ranges::sort(sorted);
    auto next = sorted.begin();
    for (int64_t& axis : moved.axes) {
      if (name.shape[axis] != 1) axis = ofModel[std::ranges::find(ofOperand, *next++) - ofOperand.begin()];
    }
  }
  return std::make_shared<const TensorName>(std::move(moved));
}

}  // namespace

bool TensorName::isInOrder() const { return std::ranges::is_sorted(withoutUnitAxes(shape, axes)); }

SharedName nameFor(Value value, std::string text, std::optional<Quantization> quantization) {
  return std::make_shared<const TensorName>(
      TensorName{std::move(text), value.shape(), identityPermutation(value.rank()), quantization});
}

SharedName modelNameOf(const Graph& graph, Value value) {
  const int id = value.node->id;
  return id >= std::ssize(graph.names) || graph.names[id].empty() ? nullptr : graph.names[id][value.index];
}

void GraphBuilder::giveName(Value value, SharedName name) {
  if (value && parent_ && !owns(value)) return parent_->giveName(value, std::move(name));
  while (name && value && !modelNameOf(graph_, value) && !value.stored() && !value.node->as<op::Input>()) {
    const Node& node = *value.node;
    graph_.names.resize(graph_.nodes.size());
    graph_.names[node.id].resize(node.results.size());
    graph_.names[node.id][value.index] = name;
    if (const auto* transpose = node.as<op::Transpose>()) {
      name = beforeTranspose(*name, node.operands[0].shape(), transpose->permutation);
    } else if (!node.as<op::Reshape>()) {
      return;
    }
    value = node.operands[0];
  }
}

}  // namespace ingot
