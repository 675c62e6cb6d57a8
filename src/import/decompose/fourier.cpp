#include "import/decompose/fourier.h"

#include <cmath>
#include <numbers>

#include "support/error.h"

namespace ingot {
namespace {

/// Up to this length, one matrix product is the cheapest transform.
constexpr int64_t maxDirectLength = 32;
constexpr int64_t maxPrimeFactor = 2048;
constexpr int64_t maxLength = 1 << 23;

/// The real (0) or imaginary (1) part of exp(sign * 2 pi i * numerator / denominator).
Scalar rootOfUnity(int64_t numerator, int64_t denominator, int sign, int64_t component) {
  const double turns = static_cast<double>(numerator % denominator) / static_cast<double>(denominator);
  const double angle = sign * 2 * std::numbers::pi * turns;
  return Scalar::ofReal(DType::F64, component == 0 ? std::cos(angle) : std::sin(angle));
}

Value transformDirectly(GraphBuilder& builder, Value x, int sign) {
  const int64_t length = x.shape()[1];
  const int64_t parts = x.shape()[2];
  if (length > maxPrimeFactor)
    unsupported("a transform's length has the prime factor {}, above {}", length, maxPrimeFactor);
  const Shape shape = {length * parts, length * 2};
  const Tensor table = Tensor::generate({x.dtype(), shape}, [&](int64_t i) {
    const int64_t row = i / shape[1];
    const int64_t column = i % shape[1];
    // An imaginary input is a quarter of a turn ahead.
    return rootOfUnity(4 * (row / parts) * (column / 2) + row % parts * sign * length, 4 * length, sign, column % 2);
  });
  const Value product =
      builder.matmul(builder.reshape(x, {x.shape()[0], shape[0]}), builder.constant(table), {x.dtype()});
  return builder.reshape(product, {x.shape()[0], length, 2});
}

/// Multiplies x[rows, a, b, 2] by the root of unity of order A * B to the power a * b.
Value twiddle(GraphBuilder& builder, Value x, int sign) {
  const Shape shape(x.shape().begin() + 1, x.shape().end());
  const auto table = [&](int64_t quarterTurns) {
    const int64_t order = shape[0] * shape[1];
    return builder.constant(Tensor::generate({x.dtype(), shape}, [&](int64_t i) {
      return rootOfUnity(4 * (i / 2 / shape[1]) * (i / 2 % shape[1]) + quarterTurns * sign * order, 4 * order, sign,
                         i % 2);
    }));
  };
  return builder.map([](Expr real, Expr imaginary, Expr a, Expr b) { return real * a + imaginary * b; },
                     builder.sliceAxis(x, 3, 0, 1), builder.sliceAxis(x, 3, 1, 1), table(0), table(1));
}

}  // namespace

/// A long transform is split into two of about the square root's length (Cooley-Tukey).
Value fourierTransform(GraphBuilder& builder, Value x, int sign) {
  const int64_t rows = x.shape()[0];
  const int64_t length = x.shape()[1];
  if (length > maxLength) unsupported("a transform of length {} is too long", length);
  auto inner = static_cast<int64_t>(std::sqrt(static_cast<double>(length)));
  while (inner > 1 && length % inner != 0) --inner;
  if (length <= maxDirectLength || inner == 1) return transformDirectly(builder, x, sign);

  const auto swapped = [&](Value grid) { return builder.transpose(grid, {0, 2, 1, 3}); };
  const auto alongAxis1 = [&](Value grid) {
    const Shape& shape = grid.shape();
    const Value lines = builder.reshape(swapped(grid), {rows * shape[2], shape[1], shape[3]});
    return builder.reshape(fourierTransform(builder, lines, sign), {rows, shape[2], shape[1], 2});
  };
  const Value half =
      twiddle(builder, alongAxis1(builder.reshape(x, {rows, length / inner, inner, x.shape()[2]})), sign);
  return builder.reshape(swapped(alongAxis1(half)), {rows, length, 2});
}

}  // namespace ingot
