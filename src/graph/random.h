#pragma once

#include <cstdint>

#include "graph/tensor.h"

namespace ingot {

/// Kinds of data at which an operation that is rounded otherwise than written, or a sum that leaks, shows.
enum class Awkward : uint8_t {
  Mask,        ///< 0 and 1.
  Boundaries,  ///< The ends of common ranges, such as -1 and 255; for integers, of their type.
  Repeats,     ///< Runs of equal values.
  Outliers,    ///< A few values that are far larger or smaller than the others.
};
constexpr int awkwardKinds = 4;

/// A seeded sequence (SplitMix64) that is the same on every host, as the standard distributions are not.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits();
  /// Both bounds included.
  int64_t integer(int64_t low, int64_t high);
  double real(double low, double high);
  /// Uniform; integers include both bounds, as far as their type holds them.
  Tensor tensor(const TensorType& type, double low, double high);
  /// Its ordinary floats are from [-1, 1], and its integers from their whole range.
  Tensor tensor(const TensorType& type, Awkward kind);

 private:
  Scalar ordinary(DType dtype);
  Scalar boundary(DType dtype, int64_t position);

  uint64_t state_;
};

}  // namespace ingot
