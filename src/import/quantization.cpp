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
  return builder.map(
      [&](const Expr& total, const Expr& offset, const Expr& multiplier, const Expr& shift) {
        const Expr biased = total + offset;
        return saturate(wide ? rescaleWide(biased, multiplier, shift) : rescaleTwice(biased, multiplier, shift), range);
      },
      sum, bias ? builder.cast(bias, sum.dtype()) : builder.constant(Scalar::ofInteger(sum.dtype(), 0)),
      builder.constant(Tensor::ofIntegers(type, multipliers)), builder.constant(Tensor::ofIntegers(type, shifts)));
}

}  // namespace ingot
