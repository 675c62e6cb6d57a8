#pragma once

#include <memory>

#include "kernels/conv/product_base.h"

namespace ingot {

/// An integer depthwise convolution for the DSP extension, which multiplies two neighbouring taps at once. Null for
/// any other problem or target.
std::unique_ptr<ProductKernel> makeSmladDepthwiseKernel(const Node& node, const ProductProblem& problem,
                                                        const KernelOptions& options);

}  // namespace ingot
