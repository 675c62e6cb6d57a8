#include "import/tflite/common_scale.h"

#include <algorithm>
#include <cmath>

namespace ingot::tflite {

CommonScale::CommonScale(const Operation& op, int inputs, std::optional<int> fractionBits)
    : op_(op), fractionBits_(fractionBits.value_or(sizeOf(op.encoding(0).dtype) == 1 ? 20 : 15)) {
  for (int i = 0; i < inputs; ++i) twiceLargest_ = std::max(twiceLargest_, 2.0 * op.encoding(i).scale());
}

double CommonScale::scale() const { return std::ldexp(twiceLargest_, -fractionBits_); }

Expr CommonScale::term(const Expr& stored, int input) const {
  const Encoding& encoding = op_.encoding(input);
  return rescale(encoding.centered(stored) * (1 << fractionBits_), toFixedPoint(encoding.scale() / twiceLargest_));
}

DType CommonScale::accumulator(int64_t terms) const {
  const double largestTerm = std::ldexp(largestMagnitude(op_.encoding(0).dtype, std::nullopt), fractionBits_ - 1);
  return rescalingType(largestTerm * static_cast<double>(terms), toFixedPoint(scale() / op_.outputEncoding().scale()));
}

Expr CommonScale::toOutput(const Expr& sum, const QuantizedRange& range) const {
  return saturate(rescale(sum, toFixedPoint(scale() / op_.outputEncoding().scale())), range);
}

}  // namespace ingot::tflite
