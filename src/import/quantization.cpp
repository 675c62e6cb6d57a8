#include "import/quantization.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "import/integer_sums.h"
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

/// For an int64 `x` and a positive amount. Ties go up.
Expr shiftRightRounded(const Expr& x, const Expr& amount) {
  return (x + (Expr(Scalar::ofInteger(DType::I64, 1)) << (amount - 1))) >> amount;
}

/// `rescaleTwice`, whose product an int64 `x` would take beyond 64 bits, and so is made from its two halves.
Expr rescaleAnyWidth(const Expr& x, const Expr& multiplier, const Expr& shift) {
  if (x.dtype() == DType::I32) return rescaleTwice(x, multiplier, shift);
  constexpr int64_t half = int64_t{1} << 31;
  const Expr factor = cast(DType::I64, multiplier);
  const Expr amount = cast(DType::I64, shift);
  const Expr raised = select(amount > 0, clamp(x, -2 * half, 2 * half) << amount, x);
  const Expr product = (raised >> 31) * factor + (((raised & (half - 1)) * factor + half / 2) >> 31);
  return select(amount < 0, shiftRightRounded(product + (product >> 63), -amount), product);
}

Expr limitOf(DType dtype, int64_t stored, double real, Scalar ofType) {
  const Scalar limit = Scalar::ofInteger(dtype, stored);
  return std::isinf(real) && stored == ofType.integer() ? Expr::invariant(limit) : Expr(limit);
}

Expr lowOf(const QuantizedRange& range, DType dtype) {
  return limitOf(dtype, range.low, range.realLow, Scalar::lowest(range.dtype));
}

Expr narrowFrom(const Expr& x, const Expr& low, const QuantizedRange& range) {
  return cast(range.dtype, clamp(x, low, limitOf(x.dtype(), range.high, range.realHigh, Scalar::highest(range.dtype))));
}

/// A column of `scales` as a constant.
Value scaleParts(GraphBuilder& builder, const std::vector<FixedPointScale>& scales, int32_t FixedPointScale::* part) {
  const auto at = [&](int64_t i) { return Scalar::ofInteger(DType::I32, scales[i].*part); };
  return builder.constant(Tensor::generate({DType::I32, {std::ssize(scales)}}, at));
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

Expr rescale(const Expr& x, FixedPointScale scale) {
  return rescaleAnyWidth(x, Scalar::ofInteger(DType::I32, scale.multiplier),
                         Scalar::ofInteger(DType::I32, scale.shift));
}

DType rescalingType(double largest, FixedPointScale scale) {
  // What is left is room for a zero point.
  return accumulatorFor(std::ldexp(largest, std::max(scale.shift, 0)) + UINT16_MAX);
}

Expr roundToInteger(const Expr& x) {
  // Adding a full half would carry the largest float below 0.5 up to 1.
  const Expr almostHalf = Scalar::ofReal(DType::F32, std::nextafter(0.5F, 0.0F));
  return cast(DType::I32, x + select(x < 0, -almostHalf, almostHalf));
}

Expr nearestOfHalves(const Expr& halves, DType stored) {
  const int64_t reach = int64_t{4} << 8 * sizeOf(stored);
  const Expr whole = clamp(cast(DType::I32, halves), -reach, reach - 1);
  return (whole + (whole >> 31) + 1) >> 1;
}

QuantizedRange fullRange(DType dtype, int64_t zeroPoint) {
  return {dtype, zeroPoint, Scalar::lowest(dtype).integer(), Scalar::highest(dtype).integer()};
}

Expr narrowTo(const Expr& x, const QuantizedRange& range) { return narrowFrom(x, lowOf(range, x.dtype()), range); }

Expr saturate(Expr x, const QuantizedRange& range) {
  const Expr zero = Scalar::ofInteger(x.dtype(), range.zeroPoint);
  const bool rectifies = range.realLow == 0 && range.low == range.zeroPoint;
  const Expr low = rectifies ? zero : lowOf(range, x.dtype());
  return narrowFrom(std::move(x) + zero, low, range);
}

Value requantize(GraphBuilder& builder, const IntegerSums& sums, Value bias, std::span<const double> scales,
                 const QuantizedRange& range) {
  const double largest = sums.largest + largestMagnitude(builder, bias);
  std::vector<FixedPointScale> fixed;
  FixedPointScale steepest;
  for (const double scale : scales) {
    fixed.push_back(sums.roundOnce ? narrowed(toFixedPoint(scale)) : toFixedPoint(scale));
    steepest.shift = std::max(steepest.shift, toFixedPoint(scale).shift);
  }
  // Vectors and small cores are much quicker at 32 bits.
  const DType working = sums.roundOnce && steepest.shift > 0 ? DType::I64 : rescalingType(largest, steepest);
  const bool resultFits = std::ranges::all_of(scales, [&](double scale) { return largest * scale < 0x1p30; });
  const auto scaled = [&](const Expr& x, const Expr& multiplier, const Expr& shift) {
    if (!sums.roundOnce) return rescaleAnyWidth(x, multiplier, shift);
    if (working == DType::I32) return rescaleOnce(x, multiplier << 16, 15 - shift);
    return shiftRightRounded(x * cast(DType::I64, multiplier), cast(DType::I64, shift));
  };
  Value offsets = bias ? builder.cast(bias, working) : builder.constant(Scalar::ofInteger(working, 0));
  // To an updatable model, an int64 constant that is only cast would be an index, which no training changes.
  if (const std::optional<Tensor> known = bias && bias.dtype() == DType::I64 ? builder.evaluate(offsets) : std::nullopt)
    offsets = builder.constant(*known);
  return builder.map(
      [&](const Expr& total, const Expr& offset, const Expr& multiplier, const Expr& shift) {
        const Expr result = scaled(cast(working, total) + offset, multiplier, shift);
        return saturate(resultFits ? cast(DType::I32, result) : result, range);
      },
      sums.values, offsets, scaleParts(builder, fixed, &FixedPointScale::multiplier),
      scaleParts(builder, fixed, &FixedPointScale::shift));
}

}  // namespace ingot
