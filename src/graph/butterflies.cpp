#include "graph/butterflies.h"

#include <algorithm>

namespace ingot::fft {

std::optional<Dims> radicesOf(int64_t points, DType dtype, bool withEights) {
  if (points == 1) return Dims{1};
  Dims radices;
  // Two fours beat an eight and a two.
  for (; withEights && isFloat(dtype) && points % 8 == 0 && points % 32 != 16; points /= 8) radices.push_back(8);
  for (const int64_t radix : {4, 2, 3, 5, 7, 11, 13}) {
    for (; points % radix == 0 && (radix <= 5 || isFloat(dtype)); points /= radix) radices.push_back(radix);
  }
  if (points != 1) return std::nullopt;
  if (!isFloat(dtype)) std::ranges::reverse(radices);
  return radices;
}

// A cosine of 1/2 is a tie for an integer coefficient, so the last place of an angle counts.

double twiddleAngle(int64_t points, int64_t done, int64_t radix, int64_t q, int64_t k, bool inverse) {
  const int64_t steps = q * k * (points / (done * radix));
  return (inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(steps) / static_cast<double>(points);
}

double untanglingAngle(int64_t points, int64_t k, bool inverse) {
  return (inverse ? 1 : -1) * std::numbers::pi * (static_cast<double>(k) / static_cast<double>(points) + 0.5);
}

Scalar coefficient(double value, DType dtype) {
  if (isFloat(dtype)) return Scalar::ofReal(dtype, value);
  const double steps = static_cast<double>(Scalar::highest(dtype).integer()) * value;
  return Scalar::ofInteger(dtype, static_cast<int64_t>(std::floor(steps + 0.5)));
}

}  // namespace ingot::fft
