#pragma once

#include <algorithm>
#include <span>

#include "graph/graph.h"

namespace ingot {

/// Bounds, both included, on the values other than NaN. For 64-bit integers, a bound beyond 2^53 is only approximate.
struct ValueRange {
  double low = 0;
  double high = 0;

  static ValueRange all(DType dtype);
  static ValueRange of(Scalar value);
  /// The range of a `dtype` that is the result of exact arithmetic within these bounds, which may wrap or round.
  static ValueRange fitted(DType dtype, double low, double high);

  bool isPoint() const { return low == high; }
  double magnitude() const { return std::max(-low, high); }
  ValueRange joined(ValueRange other) const;
  bool operator==(const ValueRange&) const = default;
};

/// A comparison of floats is sure to hold only where there can be no NaN.
ValueRange rangeOf(const Expr& expr, std::span<const ValueRange> arguments, bool mayHaveNan = true);
/// What the expression that computes the value shows by itself.
ValueRange rangeOf(Value value);

}  // namespace ingot
