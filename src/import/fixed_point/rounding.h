// The last step of a formula, from a number of steps to the stored integer.
#pragma once

#include "import/fixed_point/arithmetic.h"
#include "import/quantization.h"

namespace ingot::fixed_point {

struct Rounded {
  Expr stored;
  /// In steps, before the rounding.
  double error = 0;
};

/// cast(clamp(round(steps) + zero, low, high)), in which the range's own zero point has no part.
Rounded roundToStored(Arithmetic& arithmetic, const Number& steps, const Reals& zero, const QuantizedRange& range);

}  // namespace ingot::fixed_point
