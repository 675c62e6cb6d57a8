#pragma once

#include <memory>

#include "kernels/conv/product_base.h"

namespace ingot {

/// Any problem, as loops around the target's best tile.
std::unique_ptr<ProductKernel> makeTiledKernel(const Node& node, const ProductProblem& problem,
                                               const KernelOptions& options);

/// The same, but each block of weights comes to scratch once for many pixels: copied from a slow flash, or packed from
/// a filter that is computed at run time. Null for any other problem.
std::unique_ptr<ProductKernel> makeStagedKernel(const Node& node, const ProductProblem& problem,
                                                const KernelOptions& options);

}  // namespace ingot
