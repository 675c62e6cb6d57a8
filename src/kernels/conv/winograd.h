#pragma once

#include <memory>

#include "kernels/conv/product_base.h"

namespace ingot {

/// F(m x m, 3x3), for an m of 2 or 4. Null but for float32 3x3 convolutions of stride 1 on a core with vectors, whose
/// filter uses all its inputs.
template <int m>
std::unique_ptr<ProductKernel> makeWinogradKernel(const Node& node, const ProductProblem& problem,
                                                  const KernelOptions& options);

}  // namespace ingot
