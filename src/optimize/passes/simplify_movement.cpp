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
  if (const auto* pad = madeBy<op::Pad>(x)) return sliceOfPad(rewriter, slice, *pad, x);
  return madeBy<op::Broadcast>(x) ? sliceOfBroadcast(rewriter, slice, sourceOf(x)) : Value();
}

/// One broadcast for two with a reshape between them, as when an image is upsampled along each axis in turn.
Value mergeBroadcasts(Rewriter& rewriter, Value reshaped, const Shape& shape) {
  const Value inner = sourceOf(reshaped);
  Shape from;
  Shape to;
  int next = 0;
  int64_t passed = 1;
  const auto copyAxesUpTo = [&](int64_t elements) {
    for (; passed < elements; passed *= inner.shape()[next++]) {
      from.push_back(sourceOf(inner).shape()[next]);
      to.push_back(inner.shape()[next]);
    }
    return passed == elements;
  };
  int64_t outer = 1;
  for (int axis = 0; axis < reshaped.rank(); outer *= reshaped.shape()[axis++]) {
    if (shape[axis] == reshaped.shape()[axis]) continue;
    if (!copyAxesUpTo(outer)) return {};
    from.push_back(1);
    to.push_back(shape[axis]);
  }
  copyAxesUpTo(outer);
  return rewriter.reshape(rewriter.broadcast(reshapeOnce(rewriter, sourceOf(inner), from), to), shape);
}

Value simplify(Rewriter& rewriter, const op::Broadcast& broadcast, Value x) {
  if (x.shape() == broadcast.shape) return x;
  if (madeBy<op::Reshape>(x) && madeBy<op::Broadcast>(sourceOf(x)))
    return mergeBroadcasts(rewriter, x, broadcast.shape);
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

}  // namespace

Graph simplifyMovement(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (node.results[0].elements() == 0) return {};
    return std::visit(
        [&](const auto& op) {
          if constexpr (requires { simplify(rewriter, op, Value()); }) return simplify(rewriter, op, node.operands[0]);
          return Value();
        },
        node.op);
  });
}

}  // namespace ingot::passes
