#include "optimize/passes/simplify_movement.h"

#include <algorithm>

#include "optimize/reshaping.h"

namespace ingot::passes {
namespace {

/// second(reshape(first(x))) with one transpose, if either can cross the reshape.
Value mergeAcrossReshape(Rewriter& rewriter, Value reshaped, const Dims& second) {
  const Value transposed = sourceOf(reshaped);
  const auto* first = madeBy<op::Transpose>(transposed);
  if (!first || rewriter.isShared(reshaped) || rewriter.isShared(transposed)) return {};
  const Value x = sourceOf(transposed);
  if (const std::optional<Dims> order = carryOrder(reshaped.shape(), second, transposed.shape())) {
    return reshapeOnce(rewriter, rewriter.transpose(x, permute(first->permutation, *order)),
                       permute(reshaped.shape(), second));
  }
  if (const std::optional<Dims> order =
          carryOrder(transposed.shape(), invertPermutation(first->permutation), reshaped.shape())) {
    return rewriter.transpose(reshapeOnce(rewriter, x, permute(reshaped.shape(), *order)),
                              permute(invertPermutation(*order), second));
  }
  return {};
}

Value simplify(Rewriter& rewriter, const op::Transpose& transpose, Value x) {
  const Dims& permutation = transpose.permutation;
  if (permutation == identityPermutation(x.rank())) return x;
  if (const auto* inner = madeBy<op::Transpose>(x))
    return rewriter.transpose(sourceOf(x), permute(inner->permutation, permutation));
  if (madeBy<op::Broadcast>(x))
    return rewriter.broadcast(rewriter.transpose(sourceOf(x), permutation), permute(x.shape(), permutation));
  return madeBy<op::Reshape>(x) ? mergeAcrossReshape(rewriter, x, permutation) : Value();
}

Value simplify(Rewriter& rewriter, const op::Reshape& reshape, Value x) {
  if (x.shape() == reshape.shape || madeBy<op::Reshape>(x)) return reshapeOnce(rewriter, x, reshape.shape);
  if (!madeBy<op::Broadcast>(x)) return {};
  const std::optional<Shape> shape = carryOperand(sourceOf(x).shape(), x.shape(), reshape.shape);
  return shape ? rewriter.broadcast(reshapeOnce(rewriter, sourceOf(x), *shape), reshape.shape) : Value();
}

Value sliceOfSlice(Rewriter& rewriter, op::Slice slice, const op::Slice& inner, Value x) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    slice.starts[axis] = inner.starts[axis] + slice.starts[axis] * inner.steps[axis];
    slice.steps[axis] = slice.shape[axis] > 1 ? slice.steps[axis] * inner.steps[axis] : 1;
  }
  return rewriter.slice(x, slice.starts, slice.steps, slice.shape);
}

Value sliceOfBroadcast(Rewriter& rewriter, const op::Slice& slice, Value x) {
  op::Slice smaller = slice;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] != 1) continue;
    smaller.starts[axis] = 0;
    smaller.shape[axis] = 1;
  }
  return rewriter.broadcast(rewriter.slice(x, smaller.starts, smaller.steps, smaller.shape), slice.shape);
}

/// Whether all that the slice takes along the axis lies in [0, extent).
bool liesWithin(const op::Slice& slice, int axis, int64_t extent) {
  const int64_t last = slice.starts[axis] + (slice.shape[axis] - 1) * slice.steps[axis];
  return std::min(slice.starts[axis], last) >= 0 && std::max(slice.starts[axis], last) < extent;
}

Value sliceOfConcat(Rewriter& rewriter, op::Slice slice, int axis, const Values& parts) {
  for (Value part : parts) {
    if (liesWithin(slice, axis, part.shape()[axis]))
      return rewriter.slice(part, slice.starts, slice.steps, slice.shape);
    slice.starts[axis] -= part.shape()[axis];
  }
  return {};
}

/// Crops first, then pads by what is left of the padding.
Value sliceOfPad(Rewriter& rewriter, op::Slice slice, op::Pad pad, Value padded) {
  const Value x = sourceOf(padded);
  bool stillPads = false;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t start = slice.starts[axis] -= pad.before[axis];
    pad.before[axis] = pad.after[axis] = 0;
    if (liesWithin(slice, axis, x.shape()[axis])) continue;
    pad.before[axis] = std::max<int64_t>(-start, 0);
    pad.after[axis] = std::max<int64_t>(start + slice.shape[axis] - x.shape()[axis], 0);
    slice.starts[axis] += pad.before[axis];
    slice.shape[axis] -= pad.before[axis] + pad.after[axis];
    if (slice.steps[axis] != 1 || slice.shape[axis] <= 0) return {};
    stillPads = true;
  }
  if (stillPads && rewriter.isShared(padded)) return {};
  return rewriter.pad(rewriter.slice(x, slice.starts, slice.steps, slice.shape), pad.before, pad.after, pad.value);
}

Value simplify(Rewriter& rewriter, const op::Slice& slice, Value x) {
  if (slice.shape == x.shape() && slice.steps == Dims(x.rank(), 1)) return x;
  if (const auto* inner = madeBy<op::Slice>(x)) return sliceOfSlice(rewriter, slice, *inner, sourceOf(x));
  if (const auto* concat = madeBy<op::Concat>(x)) return sliceOfConcat(rewriter, slice, concat->axis, x.node->operands);
  if (const auto* pad = madeBy<op::Pad>(x)) return sliceOfPad(rewriter, slice, *pad, x);
  return madeBy<op::Broadcast>(x) ? sliceOfBroadcast(rewriter, slice, sourceOf(x)) : Value();
}

Value simplify(Rewriter& rewriter, const op::Broadcast& broadcast, Value x) {
  if (x.shape() == broadcast.shape) return x;
  return madeBy<op::Broadcast>(x) ? rewriter.broadcast(sourceOf(x), broadcast.shape) : Value();
}

Value simplify(Rewriter& rewriter, op::Pad pad, Value x) {
  if (pad.before == Dims(x.rank(), 0) && pad.after == pad.before) return x;
  const auto* inner = madeBy<op::Pad>(x);
  if (!inner || inner->value != pad.value) return {};
  for (int axis = 0; axis < x.rank(); ++axis) {
    pad.before[axis] += inner->before[axis];
    pad.after[axis] += inner->after[axis];
  }
  return rewriter.pad(sourceOf(x), pad.before, pad.after, pad.value);
}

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

Value simplifyConcat(Rewriter& rewriter, const Values& operands, int axis) {
  Values parts;
  for (Value operand : operands) {
    const auto* inner = madeBy<op::Concat>(operand);
    const bool nested = inner && inner->axis == axis && !rewriter.isShared(operand);
    for (Value part : nested ? operand.node->operands : Values{operand}) {
      if (const Value joined = parts.empty() ? Value() : joinSlices(rewriter, parts.back(), part, axis)) {
        parts.back() = joined;
      } else {
        parts.push_back(part);
      }
    }
  }
  return parts != operands || parts.size() == 1 ? rewriter.concat(parts, axis) : concatAsPad(rewriter, parts, axis);
}

}  // namespace

Graph simplifyMovement(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (node.results[0].elements() == 0) return {};
    if (const auto* concat = node.as<op::Concat>()) return simplifyConcat(rewriter, node.operands, concat->axis);
    return std::visit(
        [&](const auto& op) {
          if constexpr (requires { simplify(rewriter, op, Value()); }) return simplify(rewriter, op, node.operands[0]);
          return Value();
        },
        node.op);
  });
}

}  // namespace ingot::passes
