#pragma once

#include <memory>

#include "kernels/conv/problem.h"
#include "kernels/select.h"

namespace ingot {

/// Whether each channel has constant filters of its own, and gives a few channels.
bool isDepthwise(const ProductProblem& problem);

std::unique_ptr<Kernel> makeDepthwiseKernel(const Node& node, ProductProblem problem, const KernelOptions& options);

}  // namespace ingot
