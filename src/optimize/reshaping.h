// Reasoning about reshapes and other views. No shape here is empty.
#pragma once

#include <optional>
#include <vector>

#include "graph/axis_groups.h"
#include "optimize/formula.h"

namespace ingot::passes {

/// Whether the transpose leaves every element where it is in memory.
bool movesOnlyUnitAxes(const Shape& shape, const Dims& permutation);

/// A permutation of `to`'s axes that puts the elements in the same sequence as `order` does for `from`'s.
std::optional<Dims> carryOrder(const Shape& from, const Dims& order, const Shape& to);

/// For an operand that broadcasts to `from`: the shape in which it broadcasts to `to` with the same effect.
std::optional<Shape> carryOperand(const Shape& operand, const Shape& from, const Shape& to);

/// Whether all that the slice takes along the axis lies in [0, extent).
bool liesWithin(const op::Slice& slice, int axis, int64_t extent);

/// A part of a tensor without gaps.
struct Box {
  Dims starts;
  Shape shape;

  static Box around(const Shape& whole) { return {Dims(whole.size(), 0), whole}; }
  /// In the slice's operand.
  static Box around(const op::Slice& slice);
  /// The least box that holds both.
  Box joinedWith(const std::optional<Box>& other) const;
};

/// A tensor of the shape `whole` that has `part` at `starts`, and zeros elsewhere.
Value padToWhole(GraphBuilder& builder, Value part, const Dims& starts, const Shape& whole);

inline Value skipReshape(Value value) { return madeBy<op::Reshape>(value) ? sourceOf(value) : value; }
/// Skips any reshape that `x` is itself.
Value reshapeOnce(GraphBuilder& builder, Value x, const Shape& shape);

/// The formula for a result reshaped from `from` to `to`.
std::optional<Formula> carryFormula(GraphBuilder& builder, Formula formula, const Shape& from, const Shape& to);

}  // namespace ingot::passes
