#include "import/integer_sums.h"

#include <algorithm>
#include <cmath>

#include "import/axes.h"

namespace ingot {

DType accumulatorFor(double largest) { return largest <= INT32_MAX ? DType::I32 : DType::I64; }

double largestMagnitude(DType dtype, std::optional<int64_t> zeroPoint) {
  const double low = Scalar::lowest(dtype).real();
  const double high = Scalar::highest(dtype).real();
  if (!zeroPoint) return high - low;
  return std::max(high - static_cast<double>(*zeroPoint), static_cast<double>(*zeroPoint) - low);
}

double largestMagnitude(GraphBuilder& builder, Value x) {
  if (!x) return 0;
  const std::optional<Tensor> known = builder.evaluate(x);
  if (!known) return largestMagnitude(x.dtype());
  double largest = 0;
  for (const double element : known->reals()) largest = std::max(largest, std::abs(element));
  return largest;
}

double largestSumOfProducts(GraphBuilder& builder, double largestInput, const IntegerFilter& filter) {
  const Shape& shape = filter.stored.shape();
  if (elementCount(shape) == 0) return 0;
  const int64_t matrix = elementCount(partFrom(shape, filter.batchAxes));
  const int64_t channels = filter.channelAxis ? shape[*filter.channelAxis] : 1;
  const int64_t depth = matrix / channels;
  const double byTypes =
      largestInput * largestMagnitude(filter.stored.dtype(), filter.zeroPoint) * static_cast<double>(depth);
  // Nearly every filter leaves room for a bias whatever its weights, which then need not be read.
  if (byTypes < 0x1p30 || !filter.zeroPoint) return byTypes;
  const std::optional<Tensor> weights = builder.evaluate(filter.stored);
  if (!weights) return byTypes;

  const int64_t stride = filter.channelAxis ? denseStrides(shape)[*filter.channelAxis] : 1;
  std::vector<int64_t> totals(weights->elements() / depth);
  for (int64_t i = 0; i < weights->elements(); ++i) {
    totals[i / matrix * channels + i / stride % channels] += std::abs(weights->at(i).integer() - *filter.zeroPoint);
  }
  return largestInput * static_cast<double>(std::ranges::max(totals));
}

}  // namespace ingot
