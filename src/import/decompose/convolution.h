// Convolutions of any rank over the two-dimensional primitive. The operands are x[N, spatial..., C] and
// filter[spatial..., C / groups, O], and the result is [N, spatial..., O], of the accumulator's type.
#pragma once

#include <functional>
#include <vector>

#include "graph/builder.h"

namespace ingot {

/// Has a window for each spatial axis, whose size is taken from the filter. Negative padding crops the input.
Value convolve(GraphBuilder& builder, Value x, Value filter, std::vector<WindowAxis> window, int64_t groups,
               const Product& product);

/// Tap t of input i adds to output i * stride + t * dilation - before, and an axis has
/// (input - 1) * stride + span - before - after outputs. So output padding is a smaller, perhaps negative, `after`.
///
/// Outputs that are a stride apart form a phase, which is a plain convolution with some of the taps. `finish`, if
/// given, maps each phase's sums elementwise (by a bias or a requantisation, say) before the phases are interleaved.
Value convolveTransposed(GraphBuilder& builder, Value x, Value filter, std::vector<WindowAxis> window, int64_t groups,
                         const Product& product, const std::function<Value(Value)>& finish = {});

}  // namespace ingot
