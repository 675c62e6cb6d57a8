// Tables of indices, each stored in the fewest bytes that hold them all.
#pragma once

#include "graph/tensor.h"
#include "kernels/val.h"

namespace ingot {

/// The narrowest unsigned type that holds the number.
DType narrowestUnsigned(uint64_t largest);
/// Of numbers that are not negative, in the narrowest type.
Tensor indexTable(const Dims& values);
/// As the target's index type.
Val loadIndex(Val pointer);

}  // namespace ingot
