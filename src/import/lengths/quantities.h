// The numbers that a model computes from its run-time lengths. Each is evaluated at the same few thousand settings of
// the lengths. Two that agree at all of those are one, if that can be proven for the other settings too.
#pragma once

#include <array>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "graph/builder.h"

namespace ingot {

class Quantities;

/// A scalar that is constant, or a formula of lengths. Cheap to copy, and valid while its `Quantities` live.
class Quantity {
 public:
  DType dtype() const { return entry_->formula.dtype(); }
  bool isFixed() const { return entry_->values.elements() == 1; }
  Scalar fixedValue() const { return entry_->values.at(0); }
  /// Bounds of an integer. It reaches them, unless that was too hard to prove.
  int64_t least() const { return entry_->range.least; }
  int64_t most() const { return entry_->range.most; }
  bool is(int64_t value) const { return isFixed() && least() == value; }

  Quantities& owner() const { return *entry_->owner; }
  auto operator<=>(const Quantity&) const = default;

 private:
  friend Quantities;

  struct Entry {
    Quantities* owner;
    /// Argument i is the i-th length.
    Expr formula;
    /// At each setting, or just one if it is fixed.
    Tensor values;
    LengthRange range;
    int lastArgument = -1;
  };

  explicit Quantity(const Entry* entry) : entry_(entry) {}

  const Entry* entry_;
};

class Quantities {
 public:
  /// `value` is an int32 scalar that stays in the range, and of which nothing else is known.
  Quantity addLength(Value value, LengthRange range);
  bool hasLengths() const { return !lengths_.empty(); }

  Quantity fixed(Scalar value);
  /// As int32, the type of all extents.
  Quantity fixed(int64_t value) { return fixed(Scalar::ofInteger(DType::I32, value)); }
  Quantity apply(const Expr& formula, std::span<const Quantity> arguments);

  /// The formula, and its arguments.
  std::pair<Expr, std::vector<Value>> formulaOf(Quantity quantity) const;

 private:
  Quantity intern(const Expr& formula, const Tensor& values);
  Quantity::Entry& entryFor(const Expr& formula, const Tensor& values);
  /// Given that the formula has values in `seen` at the settings.
  LengthRange rangeOf(const Expr& formula, LengthRange seen);
  /// Given that they are at the settings.
  bool areAlwaysEqual(const Expr& a, const Expr& b);

  std::vector<Value> lengths_;
  std::vector<LengthRange> ranges_;
  std::deque<Quantity::Entry> entries_;
  /// By the hash of their values: the entries, and the formulas that have been given one.
  std::unordered_map<size_t, std::vector<Quantity::Entry*>> entriesByHash_;
  std::unordered_map<size_t, std::vector<std::pair<Expr, Quantity::Entry*>>> formulasByHash_;
  int64_t spentSteps_ = 0;
};

/// compute([](Expr n, Expr m) { return n * 2 + m; }, a, b)
template <typename Formula, std::same_as<Quantity>... Rest>
Quantity compute(const Formula& formula, Quantity first, Rest... rest) {
  const std::array arguments{first, rest...};
  const Expr expr = [&]<size_t... Index>(std::index_sequence<Index...>) -> Expr {
    return formula(Expr::argument(Index, arguments[Index].dtype())...);
  }(std::make_index_sequence<1 + sizeof...(Rest)>());
  return first.owner().apply(expr, arguments);
}

/// Far enough for any extent, and leaves room for a sum of two.
inline constexpr int64_t farthestExtent = (1 << 30) - 1;

/// As int32. What lies beyond any extent, as the end of a slice may, stays beyond.
Quantity asExtent(Quantity quantity);

/// One for each axis.
using Extents = std::vector<Quantity>;

}  // namespace ingot
