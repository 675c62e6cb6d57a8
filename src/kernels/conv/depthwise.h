#pragma once

#include <memory>

#include "kernels/conv/product_base.h"

namespace ingot {

/// Whether each channel has constant filters of its own, and gives a few channels.
bool isDepthwise(const ProductProblem& problem);

/// The taps of an output's window that lie among the `inputs` of an axis, and not in its padding.
Range tapsInside(const WindowAxis& axis, int64_t inputs, int64_t output);

/// Null for any other problem.
std::unique_ptr<ProductKernel> makeDepthwiseKernel(const Node& node, const ProductProblem& problem,
                                                   const KernelOptions& options);

}  // namespace ingot
