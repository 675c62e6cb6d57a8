#include "import/decompose/padding.h"

#include <algorithm>

#include "import/axes.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot {
namespace {

constexpr int64_t maxBorder = 1 << 24;

int64_t modulo(int64_t a, int64_t period) { return a - roundDown(a, period); }

int64_t sourceOf(int64_t position, int64_t extent, Border border) {
  if (border == Border::Edge || extent == 1) return std::clamp<int64_t>(position, 0, extent - 1);
  if (border == Border::Wrap) return modulo(position, extent);
  const int64_t period = border == Border::Reflect ? 2 * extent - 2 : 2 * extent;
  const int64_t folded = modulo(position, period);
  return folded < extent ? folded : period - folded - (border == Border::Symmetric ? 1 : 0);
}

/// The `count` elements from position `first` on, which lie outside `x`.
Value borderOf(GraphBuilder& builder, Value x, int axis, int64_t first, int64_t count, Border border) {
  if (count > maxBorder) unsupported("a border of {} elements is too wide", count);
  if (x.shape()[axis] == 0) invalid("axis {} of {} has no elements to pad with", axis, toString(x.type()));
  Dims sources(count);
  for (int64_t i = 0; i < count; ++i) sources[i] = sourceOf(first + i, x.shape()[axis], border);

  const int64_t step = count > 1 ? sources[1] - sources[0] : 1;
  if (std::ranges::adjacent_find(sources, [&](int64_t a, int64_t b) { return b - a != step; }) != sources.end()) {
    return builder.gather(x, constantIntegers(builder, DType::I32, sources), axis);
  }
  if (step != 0) return builder.sliceAxis(x, axis, sources[0], count, step);
  return builder.broadcast(builder.sliceAxis(x, axis, sources[0], 1), replaced(x.shape(), axis, count));
}

}  // namespace

Value padWithBorder(GraphBuilder& builder, Value x, const Dims& before, const Dims& after, Border border) {
  if (std::ssize(before) != x.rank() || std::ssize(after) != x.rank()) {
    invalid("the paddings {} and {} do not suit {}", toString(before), toString(after), toString(x.type()));
  }
  const auto crops = [](Dims amounts) {
    for (int64_t& amount : amounts) amount = std::min<int64_t>(amount, 0);
    return amounts;
  };
  x = builder.pad(x, crops(before), crops(after), Scalar::ofInteger(x.dtype(), 0));
  for (int axis = 0; axis < x.rank(); ++axis) {
    GraphBuilder::Values parts;
    if (before[axis] > 0) parts.push_back(borderOf(builder, x, axis, -before[axis], before[axis], border));
    parts.push_back(x);
    if (after[axis] > 0) parts.push_back(borderOf(builder, x, axis, x.shape()[axis], after[axis], border));
    x = builder.concat(parts, axis);
  }
  return x;
}

}  // namespace ingot
