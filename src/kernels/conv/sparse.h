#pragma once

#include <memory>

#include "kernels/kernel.h"

namespace ingot {

/// For a matrix product or a pointwise convolution whose filter is mostly zero. Null unless skipping the zeros clearly
/// beats `denseCycles`, and saves flash too.
std::unique_ptr<Kernel> makeSparseKernel(const Node& node, double denseCycles, const KernelOptions& options);

}  // namespace ingot
