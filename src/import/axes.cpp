#include "import/axes.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "support/error.h"

namespace ingot {

int wrapAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) invalid("axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims wrapAxes(const Dims& axes, int rank) {
  Dims wrapped;
  std::vector<bool> seen(rank);
  for (const int64_t axis : axes) {
    wrapped.push_back(wrapAxis(axis, rank));
    if (seen[wrapped.back()]) invalid("axis {} is given twice", wrapped.back());
    seen[wrapped.back()] = true;
  }
  return wrapped;
}

Dims distinctAxes(const Dims& axes, int rank) {
  std::set<int64_t> distinct;
  for (const int64_t axis : axes) distinct.insert(wrapAxis(axis, rank));
  return {distinct.begin(), distinct.end()};
}

Dims axisRange(int first, int end) {
  Dims axes(std::max(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Dims part(const Dims& dims, int first, int end) {
  ensure(0 <= first && first <= end && end <= dims.size(), "the part lies within the list");
  return {dims.begin() + first, dims.begin() + end};
}

Dims partFrom(const Dims& dims, int first) { return part(dims, first, static_cast<int>(dims.size())); }

Dims joined(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Dims withAxis(Dims dims, int axis, int64_t value) {
  dims.insert(dims.begin() + axis, value);
  return dims;
}

Dims withoutAxis(Dims dims, int axis) {
  dims.erase(dims.begin() + axis);
  return dims;
}

Dims replaced(Dims dims, int axis, int64_t value) {
  dims[axis] = value;
  return dims;
}

Value insertAxis(GraphBuilder& builder, Value x, int axis) { return builder.reshape(x, withAxis(x.shape(), axis)); }

Value moveAxis(GraphBuilder& builder, Value x, int from, int to) {
  return builder.transpose(x, withAxis(withoutAxis(axisRange(0, x.rank()), from), to, from));
}

Value reverseAxis(GraphBuilder& builder, Value x, int axis) {
  const int64_t extent = x.shape()[axis];
  return extent <= 1 ? x : builder.sliceAxis(x, axis, extent - 1, extent, -1);
}

Value mergeAxes(GraphBuilder& builder, Value x, int first, int end) {
  const Shape others = joined(part(x.shape(), 0, first), partFrom(x.shape(), end));
  return builder.reshape(x, withAxis(others, first, elementCount(part(x.shape(), first, end))));
}

Value alongAxis(GraphBuilder& builder, Value x, int axis, int rank) {
  return builder.reshape(x, replaced(Shape(rank, 1), axis, x.type().elements()));
}

Value positions(GraphBuilder& builder, DType dtype, int64_t extent, int axis, int rank) {
  return builder.iota({dtype, replaced(Shape(rank, 1), axis, extent)}, axis);
}

Value repeatEach(GraphBuilder& builder, Value x, int axis, int64_t times) {
  if (times == 1) return x;
  const Value repeated = builder.broadcast(insertAxis(builder, x, axis + 1), withAxis(x.shape(), axis + 1, times));
  return mergeAxes(builder, repeated, axis, axis + 2);
}

Value padAxis(GraphBuilder& builder, Value x, int axis, int64_t before, int64_t after, Scalar value) {
  const Dims none(x.rank(), 0);
  return builder.pad(x, replaced(none, axis, before), replaced(none, axis, after), value.to(x.dtype()));
}

Value filled(GraphBuilder& builder, const Shape& shape, Scalar value) {
  return builder.broadcast(builder.constant(value), shape);
}

Value constantIntegers(GraphBuilder& builder, DType dtype, const Dims& values) {
  return builder.constant(Tensor::ofIntegers({dtype, {static_cast<int64_t>(values.size())}}, values));
}

Value constantReals(GraphBuilder& builder, DType dtype, const std::vector<double>& values) {
  return builder.constant(Tensor::ofReals({dtype, {static_cast<int64_t>(values.size())}}, values));
}

Value channelsLast(GraphBuilder& builder, Value x) { return moveAxis(builder, x, 1, x.rank() - 1); }
Value channelsFirst(GraphBuilder& builder, Value x) { return moveAxis(builder, x, x.rank() - 1, 1); }

}  // namespace ingot
