#include "optimize/passes/hoist_slices.h"

#include "optimize/formula.h"

namespace ingot::passes {
namespace {

constexpr int maxDepth = 16;

/// The slice, but taking all of the given axes of `x`.
op::Slice whole(op::Slice slice, Value x, const Dims& axes) {
  for (int64_t axis : axes) {
    slice.starts[axis] = 0;
    slice.steps[axis] = 1;
    slice.shape[axis] = x.shape()[axis];
  }
  return slice;
}

bool takesAll(const op::Slice& slice, Value x, int axis) {
  return slice.shape[axis] == x.shape()[axis] && slice.steps[axis] == 1;
}

/// For each of the node's own operands, the axes that it needs in full; nothing if it cannot compute just the slice.
std::optional<std::vector<Dims>> summedAxes(const Rewriter& rewriter, const op::Slice& slice, Value x) {
  const Node& node = *x.node;
  const int last = x.rank() - 1;
  if (node.as<op::Map>()) return std::vector<Dims>();
  if (const auto* normalize = node.as<op::Normalize>(); normalize && takesAll(slice, x, normalize->axis)) {
    return std::vector<Dims>(1);
  }
  if (!node.as<op::MatMul>() && !node.as<op::Conv>()) return std::nullopt;
  if (!takesAll(slice, x, last) && rewriter.isShared(node.operands[1])) return std::nullopt;
  if (node.as<op::MatMul>()) return std::vector<Dims>{{last}, {last - 1}};
  if (node.as<op::Conv>()->groups > 1 || !takesAll(slice, x, 1) || !takesAll(slice, x, 2)) return std::nullopt;
  return std::vector<Dims>{{1, 2, 3}, {0, 1, 2}};
}

/// The slice of `x`, computed directly; null if it cannot be.
Value computeSlice(Rewriter& rewriter, const op::Slice& slice, Value x, int depth) {
  if (depth == maxDepth || rewriter.isShared(x) || elementCount(slice.shape) == x.type().elements()) return {};
  const std::optional<std::vector<Dims>> summed = summedAxes(rewriter, slice, x);
  if (!summed) return {};
  Values operands = x.node->operands;
  for (size_t i = 0; i < operands.size(); ++i) {
    Dims axes = i < summed->size() ? (*summed)[i] : Dims();
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (operands[i].shape()[axis] == 1) axes.push_back(axis);
    }
    const op::Slice part = whole(slice, operands[i], axes);
    const Value computed = computeSlice(rewriter, part, operands[i], depth + 1);
    operands[i] = computed ? computed : rewriter.slice(operands[i], part.starts, part.steps, part.shape);
  }
  rewriter.setSources(x.node->sources);
  return rewriter.add(x.node->op, std::move(operands)).result();
}

}  // namespace

Graph hoistSlices(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) {
    const auto* slice = node.as<op::Slice>();
    return slice ? computeSlice(rewriter, *slice, node.operands[0], 0) : Value();
  });
}

}  // namespace ingot::passes
