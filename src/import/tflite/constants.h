#pragma once

#include "graph/tensor.h"
#include "import/tflite/model.h"

namespace ingot::tflite {

/// A constant's elements, with packed integers widened to a byte each and sparse storage expanded.
Tensor readConstant(const TensorInfo& tensor);

}  // namespace ingot::tflite
