#pragma once

namespace ingot {

/// Two whole numbers, the second positive. A formula that ends in its only division gives a whole or a half number just
/// when exact arithmetic does, while its products stay below 2^53.
struct Ratio {
  double numerator = 1;
  double denominator = 1;

  /// The simple ratio that a float32 stands for, such as 1/3 for 0.33333334: the first of its continued fraction that
  /// rounds to it.
  static Ratio behind(float value);

  double real() const { return numerator / denominator; }
};

}  // namespace ingot
