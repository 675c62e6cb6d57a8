#include "import/ratio.h"

#include <cmath>
#include <utility>

namespace ingot {

Ratio Ratio::behind(float value) {
  if (!std::isfinite(value)) return {value, 1};
  Ratio earlier{0, 1};
  Ratio latest{1, 0};
  // Euclid's algorithm, in which `fmod` is exact.
  for (double a = std::fabs(value), b = 1; b != 0 && static_cast<float>(latest.real()) != std::fabs(value);) {
    const double rest = std::fmod(a, b);
    const double times = std::round((a - rest) / b);
    earlier = std::exchange(
        latest, {times * latest.numerator + earlier.numerator, times * latest.denominator + earlier.denominator});
    a = std::exchange(b, rest);
  }
  return {std::copysign(latest.numerator, value), latest.denominator};
}

}  // namespace ingot
