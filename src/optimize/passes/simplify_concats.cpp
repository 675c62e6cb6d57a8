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

/// Remembers what each concatenation's slices all ask, since there may be as many of those as it has parts.
class Simplifier {
 public:
  Replacement operator()(Rewriter& rewriter, const Node& node) {
    if (node.results[0].elements() == 0) return {};
    if (const auto* concat = node.as<op::Concat>()) return simplifyConcat(rewriter, node, concat->axis);
    const auto* slice = node.as<op::Slice>();
    return slice && madeBy<op::Concat>(node.operands[0]) ? sliceOfConcat(rewriter, *slice, *node.operands[0].node)
                                                         : Value();
  }

 private:
  Value sliceOfConcat(Rewriter& rewriter, op::Slice slice, const Node& concat) {
    const int axis = concat.as<op::Concat>()->axis;
    const bool maySplit = slice.steps[axis] == 1 && readsCutUpConcat(rewriter);
    const Dims& starts = startsOfParts(concat, axis);
    const size_t first = std::ranges::upper_bound(starts, slice.starts[axis]) - starts.begin() - 1;
    slice.starts[axis] -= starts[first];
    if (liesWithin(slice, axis, concat.operands[first].shape()[axis]))
      return rewriter.slice(concat.operands[first], slice.starts, slice.steps, slice.shape);
    if (!maySplit) return {};

    Values pieces;
    for (size_t i = first; slice.shape[axis] > 0; ++i) {
      op::Slice piece = slice;
      piece.shape[axis] = std::min(slice.shape[axis], concat.operands[i].shape()[axis] - slice.starts[axis]);
      if (piece.shape[axis] > 0)
        pieces.push_back(rewriter.slice(concat.operands[i], piece.starts, piece.steps, piece.shape));
      slice.starts[axis] = 0;
      slice.shape[axis] -= piece.shape[axis];
    }
    return rewriter.concat(pieces, axis);
  }

  bool readsCutUpConcat(const Rewriter& rewriter) {
    const Node& original = *rewriter.original().operands[0].node;
    const auto [entry, isNew] = cutUp_.try_emplace(&original);
    if (isNew) entry->second = original.as<op::Concat>() && isOnlyCutUp(rewriter.originalUses(), original);
    return entry->second;
  }

  const Dims& startsOfParts(const Node& concat, int axis) {
    const auto [entry, isNew] = starts_.try_emplace(&concat, 1, 0);
    Dims& starts = entry->second;
    for (size_t i = 0; isNew && i < concat.operands.size(); ++i)
      starts.push_back(starts.back() + concat.operands[i].shape()[axis]);
    return starts;
  }

  std::unordered_map<const Node*, bool> cutUp_;
  std::unordered_map<const Node*, Dims> starts_;
};

}  // namespace

Graph simplifyConcats(const Graph& graph) { return rewrite(graph, Simplifier()); }

}  // namespace ingot::passes
