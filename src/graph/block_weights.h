// The numbers that an `op::BlockMatMul` multiplies, as floats.
#pragma once

#include "graph/ops.h"

namespace ingot {

/// What the largest magnitude of a block of the input is rounded to.
inline constexpr float stepsOfRoundedInput = 127;
/// A block whose magnitudes are all below this is rounded to zeros, since the steps in 1 would overflow.
inline constexpr float leastRoundedInput = 0x1p-120F;

/// The filter of the `MatMul` that it stands for.
Tensor expandedWeights(const op::BlockMatMul& product, const Tensor& codes, const Tensor& scales, const Tensor& zeros);
/// The first factor of that `MatMul`.
Tensor effectiveInput(const op::BlockMatMul& product, const Tensor& a);

}  // namespace ingot
