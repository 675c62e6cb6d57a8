// Bounds on sums of integers, from which each gets a type in which it cannot wrap.
#pragma once

#include <optional>

#include "graph/builder.h"

namespace ingot {

/// int32 if that holds the magnitude, and otherwise int64.
DType accumulatorFor(double largest);

/// The largest magnitude of `x - zeroPoint`, for any `x` of an integer type; without a zero point, for any of those
/// too.
double largestMagnitude(DType dtype, std::optional<int64_t> zeroPoint = 0);
/// Of the elements if constants decide them, and otherwise of their type. 0 for null.
double largestMagnitude(GraphBuilder& builder, Value x);

/// The second factor of a convolution or a matrix product. A sum runs over all its axes but the named ones.
struct IntegerFilter {
  Value stored;
  std::optional<int64_t> zeroPoint = 0;  ///< Absent if it varies.
  std::optional<int> channelAxis;
  int batchAxes = 0;
};

/// A bound on the magnitude of the filter's sums of products with inputs of at most `largestInput`.
double largestSumOfProducts(GraphBuilder& builder, double largestInput, const IntegerFilter& filter);

}  // namespace ingot
