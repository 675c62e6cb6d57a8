#pragma once

#include "import/tflite/operation.h"

namespace ingot::tflite {

/// TensorFlow writes a dilated convolution as SPACE_TO_BATCH_ND, a plain convolution and BATCH_TO_SPACE_ND.
/// Gives the one convolution that the three stand for, or null if `batchToSpace` does not end such a chain.
Value unwrapDilatedConvolution(const Operation& batchToSpace);

}  // namespace ingot::tflite
