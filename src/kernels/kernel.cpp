#include "kernels/kernel.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/estimate.h"
#include "support/error.h"

namespace ingot {
namespace {

/// In the order of `KernelKind`. But for the first two, they are the names of primitives.
constexpr auto kindNames = std::to_array<std::string_view>(
    {"copy", "fill", "iota", "gather", "scatter", "map", "reduce", "reduce_window", "cumulate", "conv", "matmul",
     "top_k", "softmax", "normalize", "custom", "fourier", "trees"});

KernelKind kindOf(const Op& op) {
  if (std::holds_alternative<op::BlockMatMul>(op)) return KernelKind::MatMul;
  const auto* found = std::ranges::find(kindNames, nameOf(op));
  ensure(found != kindNames.end(), "this primitive has no kind of kernel");
  return static_cast<KernelKind>(found - kindNames.begin());
}

}  // namespace

std::string_view nameOf(KernelKind kind) { return kindNames.at(static_cast<size_t>(kind)); }

int Operand::alignmentOfLines() const {
  const int size = sizeOf(layout.type.dtype);
  int64_t bytes = std::max(alignment, size);
  for (int axis = 0; axis + 1 < layout.type.rank(); ++axis) {
    if (layout.type.shape[axis] > 1) bytes = std::gcd(bytes, layout.strides[axis] * size);
  }
  return static_cast<int>(bytes);
}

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
  return value ? value->stored() : &std::get<Tensor>(source);
}

Kernel::Kernel(const Node& node, const KernelOptions& options)
    : node_(&node),
      facts_{.kind = kindOf(node.op), .macs = countMacs(node)},
      resultShape_(node.results[0].shape),
      cyclesOfAllRows_(estimateCycles(node, options.target)) {}

Kernel::Kernel(KernelKind kind, const TensorType& result, const KernelOptions& options)
    : facts_{.kind = kind}, resultShape_(result.shape), cyclesOfAllRows_(cyclesToMove(result, options.target)) {}

double Kernel::cycles(int64_t rowCount) const {
  const std::optional<int> axis = rowAxis();
  return axis ? cyclesOfAllRows_ * static_cast<double>(rowCount) / resultShape_[*axis] : cyclesOfAllRows_;
}

size_t Kernel::addInput(Source source, LayoutNeed need) {
  inputs_.push_back({std::move(source), need});
  return inputs_.size() - 1;
}

}  // namespace ingot
