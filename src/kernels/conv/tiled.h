#pragma once

#include <memory>

#include "kernels/conv/product_base.h"

namespace ingot {

/// Any problem, as loops around the target's best tile.
std::unique_ptr<ProductKernel> makeTiledKernel(const Node& node, const ProductProblem& problem,
                                               const KernelOptions& options);

/// The same, but each block of weights is copied from flash to scratch once for many pixels. Null where flash is fast.
std::unique_ptr<ProductKernel> makeStagedKernel(const Node& node, const ProductProblem& problem,
                                                const KernelOptions& options);

}  // namespace ingot
