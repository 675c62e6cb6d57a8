#include "import/quantization.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "support/error.h"

namespace ingot {
namespace {

constexpr int32_t largestMultiplier = std::numeric_limits<int32_t>::max();

/// Rounds to a 16-bit multiplier, and turns the shift into the amount to shift right by.
FixedPointScale narrowed(FixedPointScale scale) {
  if (scale.shift > 14) unsupported("a 64-bit sum cannot be scaled up by 2^{}", scale.shift);
  const int64_t rounded = (int64_t{scale.multiplier} + (1 << 15)) >> 16;
  return {static_cast<int32_t>(std::min<int64_t>(rounded, 0x7FFF)), 15 - scale.shift};
}

Expr rescaleWide(const Expr& x, const Expr& multiplier, const Expr& rightShift) {
  const Expr amount = cast(DType::I64, rightShift);
  const Expr half = Expr(Scalar::ofInteger(DType::I64, 1)) << (amount - 1);
  return cast(DType::I32, (x * cast(DType::I64, multiplier) + half) >> amount);
}

/// Whether a product of 16-bit values with constant weights, plus its bias, is sure to fit int32.
bool fitsInt32(GraphBuilder& builder, Value sum, Value bias) {
  const auto* conv = sum.node->as<op::Conv>();
  const auto* matmul = sum.node->as<op::MatMul>();
  if ((!conv && !matmul) || sum.node->operands[0].dtype() != DType::I16 || sum.type().elements() == 0) return false;
  const Product& product = conv ? conv->product : matmul->product;
  const std::optional<Tensor> filter = builder.evaluate(sum.node->operands[1]);
  const std::optional<Tensor> offsets = bias ? builder.evaluate(bias) : Tensor();
  if (!filter || !offsets || product.inputZero != 0 || product.filterZero != 0) return false;

  std::vector<double> largest(sum.shape().back());
  const std::vector<double> weights = filter->reals();
  for (size_t i = 0; i < weights.size(); ++i) largest[i % largest.size()] += std::abs(weights[i]) * (1 << 15);
  const double room = largestMultiplier - std::ranges::max(largest);
  return room >= 0 && std::ranges::all_of(offsets->reals(), [&](double offset) { return std::abs(offset) <= room; });
}

}  // namespace

FixedPointScale toFixedPoint(double scale) {
  if (!std::isfinite(scale)) invalid("the quantisation scales give the factor {}", scale);
  int shift = 0;
  int64_t multiplier = std::llround(std::ldexp(std::frexp(scale, &shift), 31));
  if (multiplier > largestMultiplier) {
    multiplier /= 2;
    ++shift;
  }
  if (shift < -31) return {};
  if (shift > 30) return {scale < 0 ? -largestMultiplier : largestMultiplier, 30};
  return {static_cast<int32_t>(multiplier), shift};
}

Expr rescale(Expr x, FixedPointScale scale) { return rescaleTwice(std::move(x), scale.multiplier, scale.shift); }

QuantizedRange fullRange(DType dtype, int64_t zeroPoint) {
  return {dtype, zeroPoint, Scalar::lowest(dtype).integer(), Scalar::highest(dtype).integer()};
}

Expr saturate(Expr x, const QuantizedRange& range) {
  return cast(range.dtype, clamp(std::move(x) + range.zeroPoint, range.low, range.high));
}

Value requantize(GraphBuilder& builder, Value sum, Value bias, std::span<const double> scales,
                 const QuantizedRange& range) {
  const bool wide = sum.dtype() == DType::I64;
  std::vector<int64_t> multipliers;
  std::vector<int64_t> shifts;
  for (const double scale : scales) {
    const FixedPointScale fixed = wide ? narrowed(toFixedPoint(scale)) : toFixedPoint(scale);
    multipliers.push_back(fixed.multiplier);
    shifts.push_back(fixed.shift);
  }
  const TensorType type{DType::I32, {std::ssize(scales)}};
  // The same result in 32 bits, which vectors and small cores are much quicker at.
  const bool narrows =
      wide && std::ranges::all_of(shifts, [](int64_t shift) { return shift >= 15; }) && fitsInt32(builder, sum, bias);
  return builder.map(
      [&](const Expr& total, const Expr& offset, const Expr& multiplier, const Expr& shift) {
        if (narrows) {
          return saturate(rescaleOnce(cast(DType::I32, total) + cast(DType::I32, offset), multiplier << 16, 15 - shift),
                          range);
        }
        const Expr biased = total + offset;
        return saturate(wide ? rescaleWide(biased, multiplier, shift) : rescaleTwice(biased, multiplier, shift), range);
      },
      sum, bias ? builder.cast(bias, sum.dtype()) : builder.constant(Scalar::ofInteger(sum.dtype(), 0)),
      builder.constant(Tensor::ofIntegers(type, multipliers)), builder.constant(Tensor::ofIntegers(type, shifts)));
}

}  // namespace ingot
