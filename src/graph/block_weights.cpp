#include "graph/block_weights.h"

#include <cmath>
#include <cstring>

#include "graph/tensor_buffer.h"

namespace ingot {

Tensor expandedWeights(const op::BlockMatMul& product, const Tensor& codes, const Tensor& scales, const Tensor& zeros) {
  Shape shape = codes.shape();
  const int64_t columns = shape.back();
  const int perWord = product.codesPerWord();
  const int64_t depth = shape[shape.size() - 2] *= perWord;
  const std::vector<int64_t> words = codes.integers();
  const std::vector<int64_t> offsets = zeros.integers();
  const std::vector<double> factors = scales.reals();
  TensorBuffer weights({DType::F32, shape});
  for (int64_t k = 0; k < depth; ++k) {
    const int64_t firstWord = k / perWord * columns;
    const int64_t firstBlock = k / product.block * columns;
    const int64_t shift = k % perWord * product.bits;
    for (int64_t n = 0; n < columns; ++n) {
      const int64_t code = (words[firstWord + n] >> shift) & ((1 << product.bits) - 1);
      const int64_t zero = offsets[offsets.size() == 1 ? 0 : firstBlock + n];
      const auto weight = static_cast<float>(static_cast<double>(code - zero) * factors[firstBlock + n]);
      std::memcpy(weights.address(k * columns + n), &weight, sizeof weight);
    }
  }
  return std::move(weights).finish();
}

Tensor effectiveInput(const op::BlockMatMul& product, const Tensor& a) {
  if (!product.roundsInput) return a;
  std::vector<double> values = a.reals();
  for (size_t first = 0; first < values.size(); first += product.block) {
    const std::span block = std::span(values).subspan(first, product.block);
    float largest = 0;
    for (const double x : block) {
      if (std::isnan(x) || std::abs(x) > largest) largest = static_cast<float>(std::abs(x));
    }
    const float inverse = largest >= leastRoundedInput ? stepsOfRoundedInput / largest : 0;
    for (double& x : block) x = std::nearbyint(static_cast<float>(x) * inverse) * (largest / stepsOfRoundedInput);
  }
  return Tensor::ofReals(a.type(), values);
}

}  // namespace ingot
