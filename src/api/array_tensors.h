// Between the public `Array` and the graph's `Tensor`.
#pragma once

#include <string>
#include <vector>

#include "graph/tensor.h"
#include "ingot/array.h"

namespace ingot {

/// Refuses a name that no element type has.
DType knownDtype(const std::string& name);
/// The tensor borrows the array's data.
Tensor asTensor(const Array& array);
std::vector<Tensor> asTensors(const std::vector<Array>& arrays);
Array toArray(const Tensor& tensor);

}  // namespace ingot
