#include "kernels/kernel.h"

namespace ingot {

Val Operand::at(const Vals& indices) const {
  Val address = base;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    if (layout.type.shape[axis] == 1 || layout.strides[axis] == 0) continue;
    const bool wraps = layout.ring && layout.ring->axis == axis;
    address = address + (wraps ? remainder(indices[axis], layout.ring->rows) : indices[axis]) * layout.strides[axis];
  }
  return address;
}

const TensorType& typeOf(const Source& source) {
  return std::visit([](const auto& tensor) -> const TensorType& { return tensor.type(); }, source);
}

const Tensor* constantOf(const Source& source) {
  const auto* value = std::get_if<Value>(&source);
  return value ? value->constant() : &std::get<Tensor>(source);
}

size_t Kernel::addInput(Source source, LayoutNeed need) {
  inputs_.push_back({std::move(source), need});
  return inputs_.size() - 1;
}

}  // namespace ingot
