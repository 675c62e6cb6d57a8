#pragma once

#include <optional>
#include <span>

#include "graph/graph.h"

namespace ingot::passes {

/// Bounds, both included, on the values other than NaN. For 64-bit integers, a bound beyond 2^53 is only approximate.
struct Range {
  double low = 0;
  double high = 0;

  static Range all(DType dtype);
  static Range of(Scalar value);
  /// The range of a `dtype` that is the result of exact arithmetic within these bounds, which may wrap or round.
  static Range fitted(DType dtype, double low, double high);

  bool isPoint() const { return low == high; }
  Range joined(Range other) const;
  bool operator==(const Range&) const = default;
};

Range rangeOf(const Expr& expr, std::span<const Range> arguments);
/// What the expression that computes the value shows by itself.
Range rangeOf(Value value);

}  // namespace ingot::passes
