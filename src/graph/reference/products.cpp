// `Sum` is double for float accumulators, and uint64_t, which wraps as they do, for integer ones.
#include <algorithm>
#include <type_traits>

#include "graph/reference/reference.h"
#include "graph/reference/walk.h"
#include "graph/tensor_buffer.h"

namespace ingot::reference {
namespace {

template <typename Sum>
std::vector<Sum> factorsOf(const Tensor& x, DType accumulator, int64_t zero) {
  std::vector<Sum> factors(x.elements());
  for (int64_t position = 0; position < std::ssize(factors); ++position) {
    const Scalar value = x.at(position).to(accumulator);
    if constexpr (std::is_floating_point_v<Sum>) {
      factors[position] = value.real() - static_cast<Sum>(zero);
    } else {
      factors[position] = value.bits() - static_cast<Sum>(zero);
    }
  }
  return factors;
}

/// sums[n] += x[k] * filter[k * stride + n]
template <typename Sum>
void accumulate(std::span<Sum> sums, std::span<const Sum> x, const Sum* filter, int64_t stride) {
  for (Sum factor : x) {
    for (size_t n = 0; n < sums.size(); ++n) sums[n] += factor * filter[n];
    filter += stride;
  }
}

/// Stores the sums, and clears them.
template <typename Sum>
void flush(std::vector<Sum>& sums, TensorBuffer& result, int64_t position) {
  for (Sum& sum : sums) {
    if constexpr (std::is_floating_point_v<Sum>) {
      result.set(position++, Scalar::ofReal(DType::F64, sum));
    } else {
      result.set(position++, Scalar::ofBits(DType::U64, sum));
    }
    sum = 0;
  }
}

template <typename Sum>
Tensor convIn(const Tensor& x, const Tensor& filter, const op::Conv& conv, const Shape& shape) {
  TensorBuffer result({conv.product.accumulator, shape});
  if (x.elements() == 0) return std::move(result).finish();
  const std::vector<Sum> pixels = factorsOf<Sum>(x, conv.product.accumulator, conv.product.inputZero);
  const std::vector<Sum> weights = factorsOf<Sum>(filter, conv.product.accumulator, conv.product.filterZero);
  const auto& [rows, columns] = conv.window;
  const Shape& in = x.shape();
  const int64_t depth = filter.shape()[2];
  const int64_t outputs = shape[3];
  const int64_t perGroup = outputs / conv.groups;

  std::vector<Sum> sums(outputs);
  Walk pixel({shape[0], shape[1], shape[2]}, {0, 0, 0});
  for (int64_t position = 0, count = elementCount(shape); position < count; position += outputs, pixel.next()) {
    for (int64_t tap = 0; tap < rows.size * columns.size; ++tap) {
      const int64_t row = pixel.index()[1] * rows.stride + tap / columns.size * rows.dilation - rows.before;
      const int64_t column = pixel.index()[2] * columns.stride + tap % columns.size * columns.dilation - columns.before;
      if (row < 0 || row >= in[1] || column < 0 || column >= in[2]) continue;
      const auto channels = std::span(pixels).subspan(((pixel.index()[0] * in[1] + row) * in[2] + column) * in[3]);
      for (int64_t group = 0; group < conv.groups; ++group) {
        accumulate(std::span(sums).subspan(group * perGroup, perGroup), channels.subspan(group * depth, depth),
                   &weights[tap * depth * outputs + group * perGroup], outputs);
      }
    }
    flush(sums, result, position);
  }
  return std::move(result).finish();
}

template <typename Sum>
Tensor matmulIn(const Tensor& a, const Tensor& filter, const Product& product, const Shape& shape) {
  TensorBuffer result({product.accumulator, shape});
  const std::vector<Sum> left = factorsOf<Sum>(a, product.accumulator, product.inputZero);
  const std::vector<Sum> right = factorsOf<Sum>(filter, product.accumulator, product.filterZero);
  const int64_t depth = a.shape().back();
  const int64_t columns = shape.back();
  const Shape rows(shape.begin(), shape.end() - 1);
  Shape matrices(filter.shape().begin(), filter.shape().end() - 1);
  matrices.back() = 1;

  std::vector<Sum> sums(columns);
  Walk row = Walk::broadcasting({a.shape().begin(), a.shape().end() - 1}, rows);
  Walk matrix = Walk::broadcasting(matrices, rows);
  for (int64_t position = 0, count = elementCount(shape); position < count;
       position += columns, row.next(), matrix.next()) {
    accumulate(std::span(sums), std::span(left).subspan(row.offset() * depth, depth),
               right.data() + matrix.offset() * depth * columns, columns);
    flush(sums, result, position);
  }
  return std::move(result).finish();
}

}  // namespace

Tensor conv(const Tensor& x, const Tensor& filter, const op::Conv& conv, const Shape& shape) {
  return (isFloat(conv.product.accumulator) ? convIn<double> : convIn<uint64_t>)(x, filter, conv, shape);
}

Tensor matmul(const Tensor& a, const Tensor& filter, const Product& product, const Shape& shape) {
  return (isFloat(product.accumulator) ? matmulIn<double> : matmulIn<uint64_t>)(a, filter, product, shape);
}

}  // namespace ingot::reference
