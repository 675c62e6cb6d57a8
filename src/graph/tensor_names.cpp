#include "graph/tensor_names.h"

#include <algorithm>

namespace ingot {
namespace {

/// Those of `axes` whose extent is not 1.
Dims longAxes(const Shape& shape, Dims axes) {
  std::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1; });
  return axes;
}

/// The name of a transpose's operand, given that of its result. There is none if a reshape has split or merged axes.
SharedName beforeTranspose(const TensorName& name, const Shape& operand, const Dims& permutation) {
  const Dims ofModel = longAxes(name.shape, name.axes);
  const Dims ofOperand = longAxes(operand, permutation);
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

bool TensorName::isInOrder() const { return std::ranges::is_sorted(longAxes(shape, axes)); }

SharedName nameFor(Value value, std::string text, std::optional<Quantization> quantization) {
  return std::make_shared<const TensorName>(
      TensorName{std::move(text), value.shape(), identityPermutation(value.rank()), quantization});
}

SharedName modelNameOf(Value value) { return value.node->names.empty() ? nullptr : value.node->names[value.index]; }

void giveName(Value value, SharedName name) {
  while (name && value && !modelNameOf(value) && !value.constant() && !value.node->as<op::Input>()) {
    const Node& node = *value.node;
    node.names.resize(node.results.size());
    node.names[value.index] = name;
    if (const auto* transpose = node.as<op::Transpose>()) {
      name = beforeTranspose(*name, node.operands[0].shape(), transpose->permutation);
    } else if (!node.as<op::Reshape>()) {
      return;
    }
    value = node.operands[0];
  }
}

}  // namespace ingot
