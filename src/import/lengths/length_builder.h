#pragma once

#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "import/lengths/tracker.h"

namespace ingot {

/// The extent that an axis is stored with. One of 1 would be taken to broadcast.
inline int64_t capacityOf(Quantity extent) {
  return extent.isFixed() ? extent.most() : std::max<int64_t>(extent.most(), 2);
}

/// What an importer can ask and say about lengths, through a builder that has a `LengthTracker`.
class LengthBuilder {
 public:
  using Values = GraphBuilder::Values;
  /// Elements are followed through tensors of up to so many.
  static constexpr int64_t longestList = 32;

  explicit LengthBuilder(GraphBuilder& builder);

  GraphBuilder& builder() const { return builder_; }
  LengthTracker& tracker() const { return tracker_; }
  Quantities& quantities() const { return tracker_.quantities; }
  Quantity fixed(int64_t value) const { return quantities().fixed(value); }

  bool varies(Value x) const { return tracker_.extents.contains(x); }
  bool varies(Value x, int64_t axis) const { return varies(x) && !extentOf(x, axis).is(x.shape()[axis]); }
  Extents extentsOf(Value x) const;
  Quantity extentOf(Value x, int64_t axis) const;
  Quantity productOf(std::span<const Quantity> extents) const;

  /// Whether lengths, and nothing else at run time, decide its elements.
  bool followsLengths(Value x) const { return tracker_.contents.contains(x); }
  /// Of such a tensor, or of a short one that is known.
  std::optional<std::vector<Quantity>> contentsOf(Value x) const;
  Value tensorOf(const std::vector<Quantity>& elements, const TensorType& type) const;
  /// A scalar whose contents are not followed.
  Value valueOf(Quantity quantity) const;
  /// For an int32 that the data decides, and that is sure to stay in the range.
  Quantity lengthOf(Value count, LengthRange range) const;

  /// The same tensor, with other extents. They lie within its shape.
  Value withExtents(Value x, const Extents& extents) const;
  Value withExtent(Value x, int axis, Quantity extent) const;
  /// For an `x` that does not vary, and may be constant: gives it these extents, and the shape that goes with them.
  Value declare(Value x, const Extents& extents) const;
  /// Crops or pads each axis to its capacity.
  Value fitted(Value x) const;
  /// Crops or pads an `x` that does not vary.
  Value resized(Value x, const Shape& shape) const;

  /// Beyond the length, it has the fill, or else is not computed.
  Value masked(Value x, int64_t axis, std::optional<Scalar> fill = {}) const;
  Value masked(Value x, std::optional<Scalar> fill = {}) const;
  /// Masked, and then taken as it is stored: it no longer varies.
  Value stored(Value x, int axis, std::optional<Scalar> fill = {}) const;
  Value stored(Value x, std::optional<Scalar> fill = {}) const;

  /// An `x` that varies, but the inference fails unless the bool holds.
  Value failUnless(Value holds, Value x) const;
  Value areEqual(Quantity a, Quantity b) const;

  /// Axes that must have one extent.
  using Axes = std::vector<std::pair<Value*, int>>;
  /// Gives that extent to those that vary. Where it is not sure to be theirs, the inference checks.
  std::optional<Quantity> agree(const Axes& axes) const;
  /// Two lengths that must be equal may have different bounds. If both axes vary, both get the lesser room.
  void giveEqualRoom(Value& a, int axisOfA, Value& b, int axisOfB) const;
  /// The same for all the axes of two tensors that broadcast.
  void giveEqualRoom(Value& a, Value& b) const;

  /// `count` rows along the axis. `source` gets a row's number and the values of `arguments`, and gives the row to
  /// read; one outside the tensor reads anything.
  Value take(Value x, int axis, Quantity count, const std::vector<Quantity>& arguments,
             const std::function<Expr(std::span<const Expr>)>& source) const;
  /// 0, 1, ... as int32.
  Value positionsUpTo(Quantity count) const;

  /// As the builder's own, but the collected results have `trips` rows.
  Values loop(Quantity trips, Values carried, const GraphBuilder::LoopBody& body) const;

  /// Adds a node as it is, and says what extents its results have.
  const Node& addWithExtents(Op op, Values operands, const Extents& extents) const;
  void noteExtents(Value fresh, const Extents& extents) const;

 private:
  GraphBuilder& builder_;
  LengthTracker& tracker_;
};

}  // namespace ingot
