#pragma once

#include "graph/ops.h"
#include "import/tflite/model.h"

namespace ingot::tflite {

/// A window over `input` positions. "Same" pads so that there are ceil(input / stride) outputs, with the odd one after.
WindowAxis slide(int64_t input, schema::Padding padding, int64_t size, int64_t stride, int64_t dilation = 1);

}  // namespace ingot::tflite
