// A function of one value as a table of lines. An entry is one word, so that it takes one load: the line's start, whose
// lowest bits are also its slope.
#pragma once

#include <vector>

#include "import/fixed_point/arithmetic.h"

namespace ingot::fixed_point {

struct UnaryFunction {
  /// Of argument 0, a float.
  Expr expr;
  DType argument;
  /// Results beyond these count as equal to them.
  ValueRange limits{-INFINITY, INFINITY};

  /// Not clamped.
  std::vector<double> at(const std::vector<double>& arguments) const;
  /// At every whole number in `domain`, whose ends are such.
  std::vector<double> atEach(ValueRange domain) const;
  /// The part of `domain` outside which, on either side, the results are provably within `tolerance` of each other.
  ValueRange varyingPart(ValueRange domain, double tolerance) const;
  /// Of the results, as far as samples show.
  double magnitudeOn(ValueRange domain) const;
};

/// function(x) + offset, in steps that are a power of 2. Its lines miss the function by at most `tolerance`, which is
/// measured at eight places along each. Unknown if that would take too many.
Fixed interpolate(Arithmetic& arithmetic, const UnaryFunction& function, const Number& x, double tolerance,
                  double offset = 0);

/// With an entry for each value of `x`.
Number tabulated(const UnaryFunction& function, const Whole& x, int precision);
Number entryOf(const Reals& table, const Expr& index, int precision);

}  // namespace ingot::fixed_point
