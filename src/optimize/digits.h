// What the binary digits of a constant say about computing with it.
#pragma once

#include <cmath>

#include "graph/types.h"

namespace ingot::passes {

/// Whether multiplying by it only changes the exponent and the sign.
inline bool isPowerOfTwo(double factor) {
  int exponent = 0;
  return std::fabs(std::frexp(factor, &exponent)) == 0.5;
}

/// Such as 0, 0.5 or 6, which a person wrote and no training arrives at.
inline bool isRoundNumber(double value) {
  constexpr int fewBits = 8;
  int exponent = 0;
  const double digits = std::ldexp(std::frexp(value, &exponent), fewBits);
  return digits == std::trunc(digits);
}

/// Whether it has all its digits as a float32, or as a float64 for any other `dtype`.
inline bool isNormal(DType dtype, double x) {
  return dtype == DType::F32 ? std::isnormal(static_cast<float>(x)) : std::isnormal(x);
}

}  // namespace ingot::passes
