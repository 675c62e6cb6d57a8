// Real numbers as int32 expressions, with bounds on their size and their error.
#pragma once

#include <cmath>
#include <vector>

#include "graph/expr.h"
#include "import/fixed_point/reals.h"

namespace ingot::fixed_point {

/// An int32 expression that never leaves its range.
struct Whole {
  Expr value;
  ValueRange range;
};

struct Term {
  Whole whole;
  Reals scale;
};

/// Stands for clamp(offset + the sum of whole * scale, low, high), give or take `error`. Scaling, adding and clamping
/// only change these fields, so that a chain of them costs one step when a whole number is needed at last.
struct Number {
  std::vector<Term> terms;
  Reals offset;
  /// Infinite for what cannot be computed.
  double error = 0;
  Reals low = -INFINITY;
  Reals high = INFINITY;

  static Number constant(Reals value) { return {.offset = std::move(value)}; }
  static Number unknown() { return {.error = INFINITY}; }

  bool isConstant() const { return terms.empty() && error == 0; }
  bool isKnown() const { return std::isfinite(error) && std::isfinite(reach()); }
  /// A bound on every partial sum.
  double reach() const;
  ValueRange unclampedRange() const;
  ValueRange range() const;
  bool isClamped() const;

  Number times(const Reals& factor) const;
  Number plus(const Reals& addend) const;
  Number atLeast(const Reals& limit) const;
  Number atMost(const Reals& limit) const;
};

/// Stands for whole * step, give or take `error`.
struct Fixed {
  Whole whole;
  double step = 1;
  double error = 0;

  static Fixed unknown() { return {{Scalar::ofInteger(DType::I32, 0), {}}, 1, INFINITY}; }
  operator Number() const { return {.terms = {{whole, step}}, .error = error}; }
};

/// The number of bits that hold a magnitude.
inline int bitsFor(double magnitude) { return magnitude < 1 ? 0 : std::ilogb(magnitude) + 1; }

}  // namespace ingot::fixed_point
