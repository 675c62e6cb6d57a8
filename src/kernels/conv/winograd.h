#pragma once

#include <memory>

#include "kernels/conv/problem.h"
#include "kernels/select.h"

namespace ingot {

/// For a float32 3x3 convolution of stride 1 on a large core. Null where a direct convolution should be as fast.
std::unique_ptr<Kernel> makeWinogradKernel(const Node& node, const ProductProblem& problem,
                                           const KernelOptions& options);

}  // namespace ingot
