#pragma once

#include <memory>

#include "kernels/conv/product_base.h"

namespace ingot {

/// Whether each channel has constant filters of its own, and gives a few channels.
bool isDepthwise(const ProductProblem& problem);

/// Null for any other problem.
std::unique_ptr<ProductKernel> makeDepthwiseKernel(const Node& node, const ProductProblem& problem,
                                                   const KernelOptions& options);

}  // namespace ingot
