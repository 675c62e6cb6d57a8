#include "import/tflite/fixed_point.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace ingot::tflite {
namespace {

constexpr int32_t almostOne = std::numeric_limits<int32_t>::max();

Expr integer(int64_t value) { return Expr::invariant(Scalar::ofInteger(DType::I32, value)); }

Expr fixed(double value, int integerBits = 0) { return integer(std::llround(std::ldexp(value, 31 - integerBits))); }

Expr saturatingShiftLeft(const Expr& x, int amount) {
  const int32_t limit = almostOne >> amount;
  return select(x > limit, almostOne, max(x, -limit - 1) << amount);
}

/// (a + b) / 2 rounded up, for a + b >= 0.
Expr halfSum(const Expr& a, const Expr& b) { return (a | b) - ((a ^ b) >> 1); }

/// A Taylor series about -1/8, for x in [-1/4, 0).
Expr expOfSmallNegative(const Expr& x) {
  const Expr d = x + fixed(0.125);
  const Expr d2 = mulHigh(d, d);
  const Expr d3 = mulHigh(d2, d);
  const Expr d4 = mulHigh(d2, d2);
  const Expr higherTerms = roundingShiftRight(mulHigh(roundingShiftRight(d4, 2) + d3, fixed(1.0 / 3)) + d2, 1);
  const Expr center = fixed(std::exp(-0.125));
  return center + mulHigh(center, d + higherTerms);
}

/// 1 / (1 + x) for x in [0, 1), by three Newton steps in Q2 on half the denominator.
Expr oneOverOnePlus(const Expr& x) {
  const Expr half = (x >> 1) + fixed(0.5);
  Expr estimate = fixed(48.0 / 17, 2) + mulHigh(half, fixed(-32.0 / 17, 2));
  for (int step = 0; step < 3; ++step)
    estimate = estimate + (mulHigh(estimate, fixed(1, 2) - mulHigh(half, estimate)) << 2);
  return saturatingShiftLeft(estimate, 1);
}

}  // namespace

Expr roundingShiftRight(const Expr& x, const Expr& amount) {
  const Expr mask = (integer(1) << amount) - 1;
  const Expr threshold = (mask >> 1) + cast(DType::I32, x < 0);
  return (x >> amount) + cast(DType::I32, (x & mask) > threshold);
}

Expr countLeadingZeros(const Expr& x) { return Expr::apply(ScalarOp::CountLeadingZeros, {x}); }

SplitInteger splitInteger(const Expr& x) {
  if (x.dtype() == DType::I32) return {x, integer(0)};
  const Expr exponent = (33 - countLeadingZeros(cast(DType::I32, x >> 31))) & ~1;
  return {cast(DType::I32, x >> cast(DType::I64, exponent)), exponent};
}

Expr expOfNegative(const Expr& x) {
  const Expr quarter = fixed(0.25, 5);
  const Expr fraction = (x & (quarter - 1)) - quarter;
  const Expr quarters = fraction - x;
  Expr result = expOfSmallNegative(fraction << 5);
  for (int exponent = -2; exponent <= 4; ++exponent) {
    const double power = std::ldexp(1.0, exponent);
    result = select(equal(quarters & fixed(power, 5), 0), result, mulHigh(result, fixed(std::exp(-power))));
  }
  return select(equal(x, 0), almostOne, result);
}

/// Writes x as r * 2^e with r near 2^(-1/4), in the better of two ways, and takes a rational approximation of log(r).
Expr logOfAtLeastOne(const Expr& x) {
  if (x.dtype() == DType::I64) {
    const auto [mantissa, exponent] = splitInteger(x);
    return logOfAtLeastOne(mantissa) + exponent * fixed(std::numbers::ln2, 5);
  }
  constexpr int inputBits = 12;
  constexpr int sumBits = 6;
  const double fourthRootOfTwo = std::sqrt(std::numbers::sqrt2);
  const Expr rootHalf = fixed(std::sqrt(0.5));
  const Expr quarter = fixed(0.25, sumBits);

  const Expr zerosA = countLeadingZeros(x);
  const Expr mantissaA = saturatingShiftLeft(mulHigh(x << (zerosA - 1), rootHalf), 1);
  const Expr exponentA = ((inputBits - zerosA) << (31 - sumBits)) + quarter;
  const Expr zerosB = countLeadingZeros(mulHigh(x, rootHalf)) - 1;
  const Expr mantissaB = select(zerosB >= zerosA, almostOne, x << zerosB);
  const Expr exponentB = ((inputBits - zerosB) << (31 - sumBits)) - quarter;

  const Expr r = min(mantissaA, mantissaB);
  const Expr center = fixed(1 / fourthRootOfTwo);
  const Expr q = (r - center) * 2;
  const Expr q2 = mulHigh(q, q);
  const Expr numerator = mulHigh(q, r) + mulHigh(mulHigh(q, q2), fixed(11.0 / 240 * fourthRootOfTwo));
  const Expr factor = fixed(2 / fourthRootOfTwo - fourthRootOfTwo) + q + mulHigh(fixed(fourthRootOfTwo / 20), q2);
  const Expr denominatorLessOne = mulHigh(halfSum(r, center), factor) + mulHigh(fixed(fourthRootOfTwo / 4), q);
  const Expr logOfMantissa = mulHigh(roundingShiftRight(numerator, sumBits), oneOverOnePlus(denominatorLessOne));
  return saturatingShiftLeft(mulHigh(max(exponentA, exponentB), fixed(std::numbers::ln2)) + logOfMantissa, 1);
}

ComputedScale reciprocal(const Expr& x, int integerBits) {
  if (x.dtype() == DType::I64) {
    const auto [mantissa, exponent] = splitInteger(x);
    const ComputedScale inverse = reciprocal(mantissa, integerBits);
    return {inverse.multiplier, inverse.shift - exponent};
  }
  const Expr zeros = countLeadingZeros(x);
  return {oneOverOnePlus((x << zeros) & almostOne), zeros - integerBits};
}

/// Scales x into [2^27, 2^29) by a power of 4, then takes five Newton steps in Q3.
ComputedScale inverseSquareRoot(const Expr& x) {
  if (x.dtype() == DType::I64) {
    const auto [mantissa, exponent] = splitInteger(x);
    const ComputedScale inverse = inverseSquareRoot(mantissa);
    return {inverse.multiplier, inverse.shift - (exponent >> 1)};
  }
  const Expr pairs = (countLeadingZeros(x) - 3) >> 1;
  const Expr scaled = select(pairs < 0, x >> 2, x << (pairs * 2));
  const Expr half = roundingShiftRight(scaled >> 1, 1);
  Expr estimate = fixed(1, 3);
  for (int step = 0; step < 5; ++step) {
    const Expr cube = saturatingShiftLeft(mulHigh(mulHigh(estimate, estimate), estimate), 6);
    estimate = saturatingShiftLeft(mulHigh(fixed(1.5, 3), estimate) - mulHigh(half, cube), 3);
  }
  const Expr shift = pairs - 11;
  const Expr multiplier = mulHigh(estimate, fixed(std::sqrt(0.5))) << max(shift, 0);
  return {select(x <= 1, almostOne, multiplier), min(shift, 0)};
}

Expr rescaleFar(const Expr& x, const Expr& multiplier, const Expr& shift) {
  return rescaleTwice(x, select(shift < -31, 0, multiplier), clamp(shift, -31, 30));
}

}  // namespace ingot::tflite
