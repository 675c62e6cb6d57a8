#pragma once

#include <memory>

#include "kernels/conv/product_base.h"

namespace ingot {

/// For depthwise layers of narrow integers on Helium, with the whole window written out.
std::unique_ptr<ProductKernel> makeHeliumDepthwiseKernel(const Node& node, const ProductProblem& problem,
                                                         const KernelOptions& options);

}  // namespace ingot
