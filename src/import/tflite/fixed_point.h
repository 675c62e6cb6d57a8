// The fixed-point functions of TFLite's reference kernels, which round exactly as theirs do. All values are int32, and
// "Qm" means m integer bits: the raw value stands for raw / 2^(31 - m). The logarithm and the inverses also take
// the int64 of a long sum.
#pragma once

#include "graph/expr.h"

namespace ingot::tflite {

/// x / 2^amount with ties away from zero, for an amount in [0, 31].
Expr roundingShiftRight(const Expr& x, const Expr& amount);
Expr countLeadingZeros(const Expr& x);

/// A positive int32 or int64 as about mantissa * 2^exponent, with an int32 mantissa and an even exponent. That is 0 for
/// all that int32 holds.
struct SplitInteger {
  Expr mantissa;
  Expr exponent;
};

SplitInteger splitInteger(const Expr& x);

/// exp(x) in Q0, for x <= 0 in Q5.
Expr expOfNegative(const Expr& x);
/// log(x) in Q5, for x >= 1 in Q12.
Expr logOfAtLeastOne(const Expr& x);

/// Operands for `rescaleTwice`.
struct ComputedScale {
  Expr multiplier;
  Expr shift;
};

/// 1 / x, for a positive x with `integerBits` integer bits.
ComputedScale reciprocal(const Expr& x, int integerBits);
/// 1 / sqrt(x), for a plain integer x; 1 if x is 0.
ComputedScale inverseSquareRoot(const Expr& x);

/// `rescaleTwice` for a shift that may be below -31, where the result is 0.
Expr rescaleFar(const Expr& x, const Expr& multiplier, const Expr& shift);

}  // namespace ingot::tflite
