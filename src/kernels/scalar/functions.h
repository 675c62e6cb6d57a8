// Float32 functions as straight-line code on any number of lanes, with or without fused multiply-adds.
// scripts/fit_functions.py derives their coefficients. Errors are in units of the last place, for every argument.
#pragma once

#include <initializer_list>

#include "kernels/val.h"

namespace ingot {

/// Within 1.5.
Val inlineExp(Val x);
/// The same for x <= 0 or NaN, in fewer steps; and times a power of 2 from 2^-32 to 1, which costs nothing.
Val inlineExpOfNegative(Val x, double scale = 1);
/// Within 1.5.
Val inlineLog(Val x);
/// Within 5, with the special cases of C.
Val inlinePow(Val base, Val exponent);
/// Within 3.
Val inlineSigmoid(Val x);
/// Within 7, and never beyond 1 in size.
Val inlineTanh(Val x);
Val inlineErf(Val x);
/// Within 3.
Val inlineSin(Val x);
Val inlineCos(Val x);

/// The coefficients start with the constant term.
Val polynomial(Val x, std::initializer_list<double> coefficients);

/// Added to a float32 below 2^22 in size, it leaves the nearest integer in the sum's low bits.
constexpr double roundingShifter = 0x1.8p23;

}  // namespace ingot
