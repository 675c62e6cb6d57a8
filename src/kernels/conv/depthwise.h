#pragma once

#include <memory>

#include "kernels/conv/problem.h"
#include "kernels/select.h"

namespace ingot {

/// Whether each channel has a constant filter of its own, and gives one channel.
bool isDepthwise(const ProductProblem& problem);

std::unique_ptr<Kernel> makeDepthwiseKernel(const Node& node, ProductProblem problem, const KernelOptions& options);

}  // namespace ingot
