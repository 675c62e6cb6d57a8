// Small shape manipulations that many operators share.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/builder.h"

namespace ingot {

/// A negative axis counts from the end. Refuses one out of range.
int wrapAxis(int64_t axis, int rank);
/// Also refuses an axis that is repeated.
Dims wrapAxes(const Dims& axes, int rank);
/// In order, with an axis that is repeated taken once.
Dims distinctAxes(const Dims& axes, int rank);
/// first, first + 1, ..., end - 1
Dims axisRange(int first, int end);

Dims part(const Dims& dims, int first, int end);
Dims partFrom(const Dims& dims, int first);
Dims joined(Dims front, const Dims& back);
/// `value` goes in at `axis`.
Dims withAxis(Dims dims, int axis, int64_t value = 1);
Dims withoutAxis(Dims dims, int axis);
Dims replaced(Dims dims, int axis, int64_t value);

/// Adds an axis of extent 1.
Value insertAxis(GraphBuilder& builder, Value x, int axis);
Value moveAxis(GraphBuilder& builder, Value x, int from, int to);
Value reverseAxis(GraphBuilder& builder, Value x, int axis);
/// Merges axes `first` to `end - 1` into one.
Value mergeAxes(GraphBuilder& builder, Value x, int first, int end);
/// Lays all the elements along one axis of a tensor of the given rank, ready to broadcast.
Value alongAxis(GraphBuilder& builder, Value x, int axis, int rank);
/// 0, 1, ..., extent - 1, laid out as by `alongAxis`.
Value positions(GraphBuilder& builder, DType dtype, int64_t extent, int axis, int rank);
/// Repeats each element, in place, along the axis.
Value repeatEach(GraphBuilder& builder, Value x, int axis, int64_t times);
Value padAxis(GraphBuilder& builder, Value x, int axis, int64_t before, int64_t after, Scalar value);
Value filled(GraphBuilder& builder, const Shape& shape, Scalar value);
Value constantIntegers(GraphBuilder& builder, DType dtype, const Dims& values);
Value constantReals(GraphBuilder& builder, DType dtype, const std::vector<double>& values);

/// [N, C, spatial...] to [N, spatial..., C]
Value channelsLast(GraphBuilder& builder, Value x);
Value channelsFirst(GraphBuilder& builder, Value x);

}  // namespace ingot
