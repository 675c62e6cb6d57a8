// Winograd's method mixes a whole square of inputs, so each output's error is relative to the largest of them. That is
// within reach of the output's own terms only if the filter uses all its inputs, and the square's pixels are of like
// size.
#pragma once

#include "kernels/kernel.h"

namespace ingot {

/// For a float32 filter [3, 3, C, O]. False if an output channel all but ignores an input channel, or half of them at
/// one tap, as pruned and hand-made filters do; or if a weight is so large that a transformed product could overflow.
bool usesAllInputs(const Tensor& filter);
/// Float32 [1, 1, C]: how much each input channel counts, from 1 for the one with the largest weight.
Tensor channelScales(const Tensor& filter);

/// sizes[y, x, 0] = the largest |image[y, x, c] * scales[0, 0, c]|, or NaN if there is one.
void measurePixels(const Operand& image, const Operand& scales, const Operand& sizes);

/// Whether the square whose sizes start at `first` must be summed directly: a pixel is not finite, or dwarfs one of the
/// m x m windows. Only the windows in the first `rows` and `columns` count, since the others give no output.
Val isUneven(Val first, int64_t rowStride, int m, Val rows, Val columns);

}  // namespace ingot
