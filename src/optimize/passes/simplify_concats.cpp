#include "optimize/passes/simplify_concats.h"

#include <algorithm>

#include "optimize/reshaping.h"

namespace ingot::passes {
namespace {

/// One slice for two that follow each other along the axis.
Value joinSlices(Rewriter& rewriter, Value a, Value b, int axis) {
  const auto* first = madeBy<op::Slice>(a);
  const auto* second = madeBy<op::Slice>(b);
  if (!first || !second || sourceOf(a) != sourceOf(b) || first->steps != second->steps) return {};
  Dims following = first->starts;
  following[axis] += first->shape[axis] * first->steps[axis];
  if (following != second->starts) return {};
  Shape shape = first->shape;
  shape[axis] += second->shape[axis];
  return rewriter.slice(sourceOf(a), first->starts, first->steps, shape);
}

std::optional<Scalar> uniformValue(Value value) {
  if (madeBy<op::Broadcast>(value)) value = sourceOf(value);
  return value.constant() ? value.constant()->uniformValue() : std::nullopt;
}

/// One tensor with the same uniform value on either side is padding, which a window may absorb.
Value concatAsPad(Rewriter& rewriter, const Values& parts, int axis) {
  const auto varies = [](Value part) { return !uniformValue(part); };
  if (std::ranges::count_if(parts, varies) != 1) return {};
  const auto middle = std::ranges::find_if(parts, varies);
  const Scalar value = *uniformValue(middle == parts.begin() ? parts.back() : parts.front());
  Dims before(middle->rank(), 0);
  Dims after = before;
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    if (part == middle) continue;
    if (uniformValue(*part) != value) return {};
    (part < middle ? before : after)[axis] += part->shape()[axis];
  }
  return rewriter.pad(*middle, before, after, value);
}

bool isConcatAlong(const Node& node, int axis) { return node.as<op::Concat>() && node.as<op::Concat>()->axis == axis; }

Value simplifyConcat(Rewriter& rewriter, const Node& node, int axis) {
  // The outermost of a chain merges them all, so that each part is copied once.
  const Uses& uses = rewriter.originalUses();
  const Node& original = rewriter.original();
  if (uses.count(original.result()) == 1 && !uses.escapes(original) && isConcatAlong(*uses.users(original)[0], axis))
    return {};

  Values parts;
  for (Values pending(node.operands.rbegin(), node.operands.rend()); !pending.empty();) {
    const Value part = pending.back();
    pending.pop_back();
    if (isConcatAlong(*part.node, axis) && !rewriter.isShared(part)) {
      pending.insert(pending.end(), part.node->operands.rbegin(), part.node->operands.rend());
    } else if (const Value joined = parts.empty() ? Value() : joinSlices(rewriter, parts.back(), part, axis)) {
      parts.back() = joined;
    } else {
      parts.push_back(part);
    }
  }
  return parts != node.operands || parts.size() == 1 ? rewriter.concat(parts, axis)
                                                     : concatAsPad(rewriter, parts, axis);
}

/// Whether only slices use the node, and they take no more elements than it has.
bool isOnlyCutUp(const Uses& uses, const Node& node) {
  int64_t left = node.results[0].elements();
  for (const Node* user : uses.users(node)) {
    left -= user->results[0].elements();
    if (!user->as<op::Slice>() || left < 0) return false;
  }
  return !uses.escapes(node);
}

Value sliceOfConcat(Rewriter& rewriter, op::Slice slice, const Node& concat) {
  const int axis = concat.as<op::Concat>()->axis;
  const Node& original = *rewriter.original().operands[0].node;
  const bool maySplit =
      slice.steps[axis] == 1 && original.as<op::Concat>() && isOnlyCutUp(rewriter.originalUses(), original);
  Values pieces;
  for (Value part : concat.operands) {
    const int64_t extent = part.shape()[axis];
    if (liesWithin(slice, axis, extent)) return rewriter.slice(part, slice.starts, slice.steps, slice.shape);
    op::Slice piece = slice;
    piece.starts[axis] = std::max<int64_t>(slice.starts[axis], 0);
    piece.shape[axis] = std::min(slice.starts[axis] + slice.shape[axis], extent) - piece.starts[axis];
    if (maySplit && piece.shape[axis] > 0)
      pieces.push_back(rewriter.slice(part, piece.starts, piece.steps, piece.shape));
    slice.starts[axis] -= extent;
  }
  return maySplit ? rewriter.concat(pieces, axis) : Value();
}

}  // namespace

Graph simplifyConcats(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (node.results[0].elements() == 0) return {};
    if (const auto* concat = node.as<op::Concat>()) return simplifyConcat(rewriter, node, concat->axis);
    const auto* slice = node.as<op::Slice>();
    return slice && madeBy<op::Concat>(node.operands[0]) ? sliceOfConcat(rewriter, *slice, *node.operands[0].node)
                                                         : Value();
  });
}

}  // namespace ingot::passes
