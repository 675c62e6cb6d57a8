// Winograd's F(m x m, 3x3), for convolutions of stride 1: (m + 2)^2 products where a direct one has 9 m^2. Each
// generator gives null for a problem that it does not suit.
#pragma once

#include <memory>

#include "kernels/conv/product_base.h"

namespace ingot {

/// For float32 sums on a core with vectors, if the filter uses all its inputs. `m` is 2 or 4.
template <int m>
std::unique_ptr<ProductKernel> makeFloatWinogradKernel(const Node& node, const ProductProblem& problem,
                                                       const KernelOptions& options);

/// For 8 bits on a core with vectors, and exact. `m` is 2 or 4.
template <int m>
std::unique_ptr<ProductKernel> makeIntegerWinogradKernel(const Node& node, const ProductProblem& problem,
                                                         const KernelOptions& options);

/// The same on a scalar core, with an `m` of 2. The filter takes 3.6 times the bytes.
std::unique_ptr<ProductKernel> makeScalarWinogradKernel(const Node& node, const ProductProblem& problem,
                                                        const KernelOptions& options);

}  // namespace ingot
