// Slices such as x[i : i + 4], whose place is known only when the bundle runs, but whose extent is fixed.
#pragma once

#include <cstdint>
#include <optional>

#include "graph/builder.h"

namespace ingot::onnx {

/// An integer as a value that is known only when the bundle runs, plus a constant.
struct Bound {
  Value base;  ///< Of one element; null if the bound is a constant.
  int64_t offset = 0;
};

/// Follows one element of a list back through reshapes, concatenations, widening casts and constant additions.
/// Gives nothing if that ends at a list of several unknown elements.
std::optional<Bound> traceBound(GraphBuilder& builder, Value list, int64_t position);

/// The element itself, for where that gives nothing.
Bound elementBound(GraphBuilder& builder, Value list, int64_t position);

/// `start` and `end` have one base. The inference fails if the slice leaves the axis, which would shorten it.
Value movingSlice(GraphBuilder& builder, Value x, int axis, const Bound& start, const Bound& end, int64_t step);

}  // namespace ingot::onnx
