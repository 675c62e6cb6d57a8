// A bundle takes and gives tensors of the largest shapes, with their lengths beside them. Users of the API see arrays
// of the true lengths.
#pragma once

#include <span>
#include <vector>

#include "graph/tensor.h"
#include "ingot/compile.h"

namespace ingot {

bool allowsShape(const TensorInfo& port, const Shape& shape);

/// Leaves out the ports that hold the lengths of others.
std::vector<TensorInfo> withoutLengths(std::vector<TensorInfo> ports);

/// One tensor for each of the ports, from one for each that is not a length. What lies beyond a length is garbage.
std::vector<Tensor> withLargestShapes(std::span<const TensorInfo> ports, std::span<const Tensor> given);

/// One tensor for each of the ports that is not a length.
std::vector<Tensor> withTrueShapes(std::span<const TensorInfo> ports, std::span<const Tensor> all);

}  // namespace ingot
