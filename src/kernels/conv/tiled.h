#pragma once

#include <memory>

#include "kernels/conv/problem.h"
#include "kernels/select.h"

namespace ingot {

/// Any problem, as loops around the target's best tile.
std::unique_ptr<Kernel> makeTiledKernel(const Node& node, const ProductProblem& problem, const KernelOptions& options);

}  // namespace ingot
