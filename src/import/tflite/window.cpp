#include "import/tflite/window.h"

#include <algorithm>

#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot::tflite {

WindowAxis slide(int64_t input, schema::Padding padding, int64_t size, int64_t stride, int64_t dilation) {
  if (size < 1 || stride < 1 || dilation < 1) {
    invalid("a window's size ({}), stride ({}) and dilation ({}) must be positive", size, stride, dilation);
  }
  WindowAxis axis{size, stride, dilation};
  if (padding == schema::Padding::Valid) return axis;
  if (padding != schema::Padding::Same) invalid("padding {} is neither SAME nor VALID", static_cast<int>(padding));
  const int64_t total = std::max<int64_t>((ceilDiv(input, stride) - 1) * stride + axis.span() - input, 0);
  axis.before = total / 2;
  axis.after = total - axis.before;
  return axis;
}

}  // namespace ingot::tflite
