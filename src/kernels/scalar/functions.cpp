#include "kernels/scalar/functions.h"

#include <cmath>
#include <iterator>
#include <numbers>

#include "kernels/scalar/float_ops.h"

namespace ingot {
namespace {

// The first part is short enough for its product with an exponent to be exact.
constexpr double ln2High = 0x1.62e4p-1;
constexpr double ln2Low = std::numbers::ln2 - ln2High;

/// Beyond these, exp is 0 or infinite. The first is nearest to -151 ln(2).
constexpr double expLowest = -104.6;
constexpr double expHighest = 89;

Val asFloat(Val bits) { return reinterpret(bits, DType::F32); }

/// high + low - n ln(2), where `low` may be null.
Val lessMultipleOfLn2(Val high, Val low, Val n) {
  const Val rest = multiplyAdd(n, -ln2High, high);
  return low ? rest + multiplyAdd(n, -ln2Low, low) : multiplyAdd(n, -ln2Low, rest);
}

/// exp(r) * scale for |r| <= ln(2) / 2, where the scale is a power of 2.
Val expNearZero(Val r, double scale = 1) {
  return polynomial(r, {scale, scale, 0.49999994 * scale, 0.166665211 * scale, 0.041668389 * scale,
                        0.0083687352 * scale, 0.00138145604 * scale});
}

/// exp(high + low) for a sum within the limits. The power of 2 comes as two factors, since it may not be a float.
Val expOfSum(Val high, Val low) {
  const Val shifted = multiplyAdd(low ? high + low : high, std::numbers::log2e, roundingShifter);
  const Val r = lessMultipleOfLn2(high, low, shifted - roundingShifter);
  const Val half = (asSigned(shifted) << 22) & ~0x7fffff;
  return expNearZero(r) * asFloat(half + (127 << 23)) * asFloat((asSigned(shifted) << 23) - half + (127 << 23));
}

/// x = significand * 2^exponent, with the significand in [sqrt(1/2), sqrt(2)).
struct Decomposed {
  Val significand;
  Val exponent;
};

/// For a positive, finite `x`.
Decomposed decompose(Val x) {
  constexpr int32_t sqrtHalf = 0x3f3504f3;
  // A denormal's bits, read as an integer, are the number times 2^149. That holds where vectors flush denormals, too.
  const Val isDenormal = asSigned(x) < 0x800000;
  const Val bits = select(isDenormal, asSigned(convert(asSigned(x), DType::F32)) - (149 << 23), asSigned(x)) - sqrtHalf;
  return {asFloat((bits & 0x7fffff) + sqrtHalf), convert(bits >> 23, DType::F32)};
}

/// Keeps 12 bits of the significand, so that the product of two such numbers is exact.
Val upperHalf(Val x) { return asFloat(asSigned(x) & ~0xfff); }

/// log(x) to about 30 bits, as an `upperHalf` and the rest.
std::pair<Val, Val> preciseLog(Val x) {
  const auto [m, exponent] = decompose(x);
  // log(m) = 2 atanh(s) for s = (m - 1) / (m + 1).
  const Val inverse = like(m, 1) / (m + 1);
  const Val sHigh = upperHalf((m - 1) * inverse);
  const Val divisorHigh = upperHalf(m + 1);
  const Val sLow = multiplyAdd(sHigh, divisorHigh - 1 - m, multiplyAdd(floatNeg(sHigh), divisorHigh, m - 1)) * inverse;
  const Val s = sHigh + sLow;
  const Val square = s * s;
  const Val tail = multiplyAdd(s * square, polynomial(square, {0.666667759, 0.399775267, 0.298721522}),
                               multiplyAdd(exponent, ln2Low, sLow * 2));
  const Val high = upperHalf(multiplyAdd(exponent, ln2High, sHigh * 2) + tail);
  return {high, exponent * ln2High - high + sHigh * 2 + tail};
}

/// For a positive, finite base.
Val powOfPositive(Val base, Val exponent) {
  const auto [logHigh, logLow] = preciseLog(base);
  const Val y = floatClamp(exponent, -0x1p40, 0x1p40);
  const Val high = upperHalf(y) * logHigh;
  const Val low = multiplyAdd(y - upperHalf(y), logHigh, y * logLow);
  const Val isFar = floatAbs(high) > 110;
  return expOfSum(floatClamp(high, -110, 110), select(isFar, like(low, 0), low));
}

/// x P(x^2) / Q(x^2) for a function that tends to 1. At `limit` the ratio has passed 1, so the result is exactly 1.
Val saturatingRatio(Val x, double limit, std::initializer_list<double> above, std::initializer_list<double> below) {
  const Val bounded = floatClamp(x, -limit, limit);
  const Val square = bounded * bounded;
  return floatClamp(bounded * polynomial(square, above) / polynomial(square, below), -1, 1);
}

}  // namespace

Val polynomial(Val x, std::initializer_list<double> coefficients) {
  auto coefficient = std::rbegin(coefficients);
  Val sum = like(x, *coefficient);
  while (++coefficient != std::rend(coefficients)) sum = multiplyAdd(sum, x, *coefficient);
  return sum;
}

Val inlineExp(Val x) { return expOfSum(floatClamp(x, expLowest, expHighest), {}); }

Val inlineExpOfNegative(Val x, double scale) {
  // The power of 2 is 2^24 too large, which keeps it normal, and makes it exactly 0 at the limit.
  constexpr double shifter = roundingShifter + 127 + 24;
  const Val bounded = floatAtLeast(x, expLowest);
  const Val shifted = multiplyAdd(bounded, std::numbers::log2e, shifter);
  return expNearZero(lessMultipleOfLn2(bounded, {}, shifted - shifter), 0x1p-24 * scale) *
         asFloat(asSigned(shifted) << 23);
}

Val inlineLog(Val x) {
  const auto [significand, exponent] = decompose(x);
  const Val f = significand - 1;
  const Val curve = polynomial(f, {-0.499999881, 0.333333254, -0.250015825, 0.200019747, -0.166090816, 0.141818225,
                                   -0.132429868, 0.129044458, -0.0762179345});
  const Val result = multiplyAdd(exponent, ln2High, f + multiplyAdd(f * f, curve, exponent * ln2Low));
  const Val bits = asSigned(x);
  const Val special = select(equal(bits << 1, 0), like(x, -INFINITY), asFloat(bits | (bits >> 31)));
  return select(asUnsigned(bits - 1) < 0x7f7fffff, result, special);
}

Val inlinePow(Val base, Val exponent) {
  const Val size = floatAbs(base);
  const Val isZero = equal(asSigned(size), 0);
  const Val isExtreme = isZero | equal(size, INFINITY);
  const Val extreme = select(isZero ^ (exponent > 0), like(base, INFINITY), 0);
  const Val magnitude = select(isExtreme, extreme, powOfPositive(size, exponent));

  const Val isFraction = notEqual(floatRoundEven(exponent), exponent);
  const Val half = exponent * 0.5;
  const Val isOdd = notEqual(floatRoundEven(half), half) ^ isFraction;
  const Val result = select(isOdd, copySign(magnitude, base), magnitude);
  const Val isUndefined = isNan(base) | isNan(exponent) | (isFraction & (asSigned(base) < 0) & (isExtreme ^ 1));
  return select(equal(exponent, 0) | equal(base, 1), like(base, 1), select(isUndefined, like(base, NAN), result));
}

Val inlineSigmoid(Val x) {
  const Val small = inlineExpOfNegative(floatNeg(floatAbs(x)));
  return select(x < 0, small, 1) / (small + 1);
}

Val inlineTanh(Val x) {
  return saturatingRatio(x, 10, {1, 0.133810192, 0.00349557982, 2.06089462e-05, 1.33544766e-08},
                         {1, 0.467143357, 0.0258769505, 0.000328562106, 7.77648154e-07});
}

Val inlineErf(Val x) {
  return saturatingRatio(x, 4.2, {1.12837911, 0.190405831, 0.0527486354, 0.00376558956, 0.000284882059, 2.0500911e-06},
                         {1, 0.502075493, 0.114108846, 0.0149691608, 0.00116252888, 3.80917227e-05});
}

}  // namespace ingot
