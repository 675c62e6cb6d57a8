// Convolutions and matrix products of any shape, for the tests of their kernels and tiles.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernels/harness.h"

namespace ingot {

struct Numbers {
  DType input;
  DType filter;
  DType accumulator;
  int64_t filterZero = 0;
  /// No weight is -128, as quantisers have it.
  bool isSymmetric = false;
};

inline constexpr Numbers floats{DType::F32, DType::F32, DType::F32};
inline constexpr Numbers bytes{DType::I8, DType::I8, DType::I32};
inline constexpr Numbers symmetricBytes{DType::I8, DType::I8, DType::I32, 0, true};
inline constexpr Numbers legacyBytes{DType::U8, DType::U8, DType::I32, 119};
inline constexpr Numbers words{DType::I16, DType::I8, DType::I32};

Product productOf(Problems& problems, const Numbers& numbers);
/// Most often a constant.
Value filterOf(Problems& problems, const Numbers& numbers, const Shape& shape);
WindowAxis anyWindow(Problems& problems, int64_t extent);

/// Adds a product whose epilogue is a bias, then a requantisation or a ReLU, and perhaps a residual.
template <typename Primitive>
void expectProduct(Problems& problems, const std::string& name, Primitive primitive, std::vector<Value> operands);

/// A convolution, a depthwise one and a matrix product.
void addOneOfEach(Problems& problems, const std::function<Numbers()>& numbers);
/// Each kind of integer, since each has tiles of its own.
void checkIntegers(const Target& target, Goal goal, uint64_t seed);

}  // namespace ingot
