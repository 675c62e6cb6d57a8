#pragma once

#include <cstdint>

#include "graph/tensor.h"

namespace ingot {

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

 private:
  uint64_t state_;
};

}  // namespace ingot
