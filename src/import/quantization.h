// Quantisation as integer arithmetic, in the forms that kernels recognise.
#pragma once

#include <cstdint>
#include <span>

#include "graph/builder.h"

namespace ingot {

/// Stands for multiplier * 2^(shift - 31).
struct FixedPointScale {
  int32_t multiplier = 0;  ///< 0, or at least 2^30 in magnitude.
  int32_t shift = 0;       ///< In [-31, 30].
};

/// Refuses a scale that is not finite. One too small becomes 0, and one too large saturates.
FixedPointScale toFixedPoint(double scale);

/// An int32 `x` times the scale, rounded twice.
Expr rescale(Expr x, FixedPointScale scale);

/// How a real number is stored, and the stored values that may occur.
struct QuantizedRange {
  DType dtype = DType::I8;
  int64_t zeroPoint = 0;
  int64_t low = 0;
  int64_t high = 0;
};

/// With all the values of an integer type of at most 32 bits.
QuantizedRange fullRange(DType dtype, int64_t zeroPoint);

/// cast(clamp(x + zeroPoint, low, high))
Expr saturate(Expr x, const QuantizedRange& range);

/// saturate(rescaleTwice(sum + bias, multiplier, shift)), for an int32 `sum`. An int64 one is instead multiplied by the
/// multiplier's upper 16 bits and rounded once, as TFLite does for 16-bit activations.
/// `bias` may be null. It and `scales` have one element, or one for each position on the last axis.
Value requantize(GraphBuilder& builder, Value sum, Value bias, std::span<const double> scales,
                 const QuantizedRange& range);

}  // namespace ingot
