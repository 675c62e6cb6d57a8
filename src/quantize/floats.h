#pragma once

#include <vector>

#include "graph/tensor.h"

namespace ingot::quantizer {

/// The elements of a tensor of any type.
std::vector<float> floatsOf(const Tensor& tensor);

}  // namespace ingot::quantizer
