// Quantisation as integer arithmetic, in the forms that kernels recognise.
#pragma once

#include <cstdint>
#include <limits>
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

/// An int32 or int64 `x` times the scale, rounded twice. An int64 result is exact as far as int32 reaches.
Expr rescale(const Expr& x, FixedPointScale scale);
/// The type that `rescale` needs for a magnitude of `largest`, since it shifts left first.
DType rescalingType(double largest, FixedPointScale scale);

/// A float32 `x` as the nearest int32, with ties away from zero.
Expr roundToInteger(const Expr& x);

/// `roundToInteger` of half of `halves`, as far as a `stored` type of up to 16 bits tells. It compares no floats.
Expr nearestOfHalves(const Expr& halves, DType stored);

/// How a real number is stored, and the stored values that may occur.
struct QuantizedRange {
  DType dtype = DType::I8;
  int64_t zeroPoint = 0;
  int64_t low = 0;
  int64_t high = 0;
  /// The limits of the activation that `low` and `high` stand for.
  double realLow = -std::numeric_limits<double>::infinity();
  double realHigh = std::numeric_limits<double>::infinity();
};

/// With all the values of an integer type of at most 32 bits.
QuantizedRange fullRange(DType dtype, int64_t zeroPoint);

/// cast(clamp(x, low, high)), where a limit that is only the type's is invariant.
Expr narrowTo(const Expr& x, const QuantizedRange& range);
/// The same of x + zeroPoint. Under a ReLU, the zero point and `low` are one literal.
Expr saturate(Expr x, const QuantizedRange& range);

struct IntegerSums {
  Value values;
  double largest = 0;  ///< A bound on their magnitude.
  /// Whether they are multiplied by the multiplier's upper 16 bits and rounded once, as TFLite does where it sums
  /// 16-bit activations in 64 bits.
  bool roundOnce = false;
};

/// saturate(rescale(sum + bias, scale)), in a type in which nothing wraps. `bias` may be null. It and `scales` have one
/// element, or one for each position on the last axis.
Value requantize(GraphBuilder& builder, const IntegerSums& sums, Value bias, std::span<const double> scales,
                 const QuantizedRange& range);

}  // namespace ingot
