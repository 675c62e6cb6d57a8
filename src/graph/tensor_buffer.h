#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/tensor.h"

namespace ingot {

/// A tensor that is still being written. It starts as zeros.
class TensorBuffer {
 public:
  /// Refuses a size that the compiler could not hold in memory.
  explicit TensorBuffer(TensorType type);
  explicit TensorBuffer(const Tensor& contents);

  /// What making one of this type spends of the `FoldingBudget`.
  static double stepsFor(const TensorType& type) { return static_cast<double>(type.elements()); }

  std::byte* address(int64_t position) { return bytes_.data() + position * elementSize_; }
  Scalar at(int64_t position) { return Scalar::load(type_.dtype, address(position)); }
  /// Converts `value` to the element type.
  void set(int64_t position, Scalar value) { value.to(type_.dtype).store(address(position)); }
  void fill(Scalar value);

  Tensor finish() &&;

 private:
  TensorType type_;
  int elementSize_;
  std::vector<std::byte> bytes_;
};

}  // namespace ingot
