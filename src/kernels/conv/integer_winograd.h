#pragma once

#include <memory>

#include "kernels/conv/product_base.h"

namespace ingot {

/// F(2x2, 3x3) in exact integers: 16 products where a direct convolution has 36, and a filter of 3.6 times the bytes.
/// Null but for 8-bit 3x3 convolutions of stride 1 on a scalar core.
std::unique_ptr<ProductKernel> makeIntegerWinogradKernel(const Node& node, const ProductProblem& problem,
                                                         const KernelOptions& options);

}  // namespace ingot
