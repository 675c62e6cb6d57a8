#include "import/tflite/fused_activation.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/error.h"

namespace ingot::tflite {

Expr activate(const Expr& x, Activation activation) {
  switch (activation) {
    case Activation::None: return x;
    case Activation::Relu: return max(x, 0);
    case Activation::ReluMinusOneToOne: return clamp(x, -1, 1);
    case Activation::Relu6: return clamp(x, 0, 6);
    case Activation::Tanh: return tanh(x);
    default: unsupported("fused activation {} is not supported", static_cast<int>(activation));
  }
}

QuantizedRange rangeBetween(const Encoding& output, float low, float high) {
  QuantizedRange range = output.range();
  const auto stored = [&, full = range](float real) {
    const double value = std::round(real / output.scale()) + static_cast<double>(full.zeroPoint);
    return static_cast<int64_t>(std::clamp<double>(value, full.low, full.high));
  };
  range.low = stored(low);
  range.high = stored(high);
  range.realLow = low;
  range.realHigh = high;
  return range;
}

QuantizedRange activatedRange(const Encoding& output, Activation activation) {
  switch (activation) {
    case Activation::None: return output.range();
    case Activation::Relu: return rangeBetween(output, 0, std::numeric_limits<float>::infinity());
    case Activation::ReluMinusOneToOne: return rangeBetween(output, -1, 1);
    case Activation::Relu6: return rangeBetween(output, 0, 6);
    default: unsupported("fused activation {} is not supported on quantised numbers", static_cast<int>(activation));
  }
}

}  // namespace ingot::tflite
