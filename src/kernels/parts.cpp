// A kernel for a range of another's result: the kernel that the same node would get if it were narrower.
#include <algorithm>
#include <deque>

#include "kernels/select.h"
#include "support/overloaded.h"

namespace ingot {
namespace {

/// An extent of 1 is broadcast, and stays.
TensorType partOf(TensorType type, int axis, Range range) {
  if (type.shape[axis] > 1) type.shape[axis] = range.size();
  return type;
}

Tensor partOf(const Tensor& tensor, int axis, Range range) {
  const int64_t extent = tensor.shape()[axis];
  if (extent == 1) return tensor;
  const TensorType type = partOf(tensor.type(), axis, range);
  int64_t stride = sizeOf(type.dtype);
  for (int inner = axis + 1; inner < type.rank(); ++inner) stride *= type.shape[inner];
  std::vector<std::byte> bytes;
  bytes.reserve(type.bytes());
  for (int64_t at = range.begin * stride; at < tensor.type().bytes(); at += extent * stride) {
    bytes.insert(bytes.end(), tensor.data().data() + at, tensor.data().data() + at + range.size() * stride);
  }
  return Tensor(type, SharedBytes(std::move(bytes))).withSeal(tensor.seal());
}

/// A kernel with the nodes that it was made for.
struct NarrowedNode {
  std::deque<Node> operands;
  Node node;
  std::unique_ptr<Kernel> kernel;
};

/// `shared` is an operand that every part reads in full.
std::optional<KernelPart> partAlong(const Node& node, const Kernel& kernel, int axis, Range range,
                                    std::optional<int> shared, const KernelOptions& options) {
  const auto narrowed = std::make_shared<NarrowedNode>();
  narrowed->node = {.op = node.op};
  for (const TensorType& result : node.results) narrowed->node.results.push_back(partOf(result, axis, range));
  // Without a shared operand, these are channels of a depthwise layer.
  if (auto* conv = std::get_if<op::Conv>(&narrowed->node.op); conv && !shared) conv->groups = range.size();
  for (int i = 0; i < node.operands.size(); ++i) {
    const Value x = node.operands[i];
    const bool staysWhole = i == shared;
    const TensorType type = staysWhole ? x.type() : partOf(x.type(), axis, range);
    Node& operand = narrowed->operands.emplace_back(Node{.id = i, .op = op::Input{type}, .results = {type}});
    if (const Tensor* constant = x.stored()) {
      operand.op = op::Constant{staysWhole ? *constant : partOf(*constant, axis, range)};
    }
    narrowed->node.operands.push_back(operand.result());
  }
  narrowed->kernel = kernel.likeThisFor(
      narrowed->node,
      {.target = options.target, .goal = options.goal, .whole = &node, .mostScratchBytes = options.mostScratchBytes});
  if (narrowed->kernel->facts().summation != kernel.facts().summation) return std::nullopt;

  KernelPart part{{narrowed, narrowed->kernel.get()}};
  for (const KernelInput& input : part.kernel->inputs()) {
    part.origins.emplace_back();
    if (constantOf(input.source)) continue;
    // A length is no operand, and stands for itself.
    Value whole = std::get<Value>(input.source);
    if (std::ranges::count(narrowed->node.operands, whole) > 0) whole = node.operands[whole.node->id];
    const auto origin = std::ranges::find_if(kernel.inputs(), [&](const KernelInput& candidate) {
      const auto* value = std::get_if<Value>(&candidate.source);
      return value && *value == whole;
    });
    if (origin == kernel.inputs().end()) return std::nullopt;
    part.origins.back() = origin - kernel.inputs().begin();
  }
  return part;
}

/// For a product that computes each position along its last axis but one from that position alone.
std::optional<KernelPart> partOfPositions(const Node& product, const Kernel& kernel, int64_t count,
                                          const KernelOptions& options) {
  if (kernel.facts().sharesFilter || kernel.facts().isBounded) return std::nullopt;
  constexpr int filter = 1;
  const int axis = product.results[0].rank() - 2;
  for (int i = 0; i < std::ssize(product.operands); ++i) {
    const Value x = product.operands[i];
    if (i == filter ? !x.stored() : x.stored() && x.shape()[axis] > 1) return std::nullopt;
  }
  return partAlong(product, kernel, axis, {0, count}, filter, options);
}

/// Whether each position along the axis comes from that position of the operands alone, with sums in one order however
/// many positions there are.
bool isComputedApart(const Node& node, int axis, const Target& target) {
  const DType dtype = node.operands.empty() ? DType::I32 : node.operands[0].dtype();
  const bool keepsOrder = !isFloat(dtype) || (target.core().timings.sumLatency == 1 &&
                                              (target.lanes(dtype) == 1 || axis + 1 == node.results[0].rank()));
  return std::visit(
      Overloaded{[](const op::Map&) { return true; },
                 [&](const op::Conv& conv) {
                   return axis == 3 && conv.groups == node.operands[0].shape()[3] &&
                          conv.groups == node.results[0].shape[3];
                 },
                 [&](const op::Reduce& reduce) { return keepsOrder && std::ranges::count(reduce.axes, axis) == 0; },
                 [&](const op::ReduceWindow& pooling) { return keepsOrder && pooling.window[axis] == WindowAxis{}; },
                 [&](const op::Softmax& softmax) { return keepsOrder && softmax.axis != axis; },
                 [&](const op::Normalize& normalize) { return keepsOrder && normalize.axis != axis; },
                 [&](const op::Cumulate& cumulate) { return cumulate.axis != axis; },
                 [&](const op::TopK& best) { return best.axis != axis; }, [](const auto&) { return false; }},
      node.op);
}

}  // namespace

std::unique_ptr<Kernel> Kernel::likeThisFor(const Node& node, const KernelOptions& options) const {
  return selectKernel(node, options);
}

std::optional<KernelPart> Kernel::part(Range range, const KernelOptions& options) const {
  const Partition& partition = facts_.partition.value();
  return partAlong(*node_, *this, partition.axis, range, partition.sharesInput ? std::optional(0) : std::nullopt,
                   options);
}

std::optional<KernelPart> Kernel::partOfRows(int64_t count, const KernelOptions& options) const {
  return node_ && node_->as<op::MatMul>() ? partOfPositions(*node_, *this, count, options) : std::nullopt;
}

std::optional<KernelPart> Kernel::slice(int axis, Range range, const KernelOptions& options) const {
  if (!node_ || facts_.isBounded) return std::nullopt;
  const auto* conv = node_->as<op::Conv>();
  if (conv && axis == 2 && conv->window[1] == WindowAxis{})
    return partOfPositions(*node_, *this, range.size(), options);
  if (!isComputedApart(*node_, axis, options.target)) return std::nullopt;
  return partAlong(*node_, *this, axis, range, std::nullopt, options);
}

}  // namespace ingot
