// Reasoning about reshapes and other views. No shape here is empty.
#pragma once

#include <optional>
#include <vector>

#include "optimize/formula.h"

namespace ingot::passes {

/// Axes of two shapes that span the same elements.
struct AxisGroup {
  Dims from;
  Dims to;
};

/// The finest such groups, without the axes of extent 1: [2, 3, 1, 8] to [6, 2, 4] has {0, 1}->{0} and {3}->{1, 2}.
std::vector<AxisGroup> groupAxes(const Shape& from, const Shape& to);

/// Whether the transpose leaves every element where it is in memory.
bool movesOnlyUnitAxes(const Shape& shape, const Dims& permutation);

/// A permutation of `to`'s axes that puts the elements in the same sequence as `order` does for `from`'s.
std::optional<Dims> carryOrder(const Shape& from, const Dims& order, const Shape& to);

/// For an operand that broadcasts to `from`: the shape in which it broadcasts to `to` with the same effect.
std::optional<Shape> carryOperand(const Shape& operand, const Shape& from, const Shape& to);

/// Whether all that the slice takes along the axis lies in [0, extent).
bool liesWithin(const op::Slice& slice, int axis, int64_t extent);

inline Value skipReshape(Value value) { return madeBy<op::Reshape>(value) ? sourceOf(value) : value; }
/// Skips any reshape that `x` is itself.
Value reshapeOnce(GraphBuilder& builder, Value x, const Shape& shape);

/// The formula for a result reshaped from `from` to `to`.
std::optional<Formula> carryFormula(GraphBuilder& builder, Formula formula, const Shape& from, const Shape& to);

}  // namespace ingot::passes
