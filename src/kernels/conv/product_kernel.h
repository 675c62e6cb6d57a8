#pragma once

#include <memory>

#include "kernels/select.h"

namespace ingot {

/// For `Conv` and `MatMul`.
std::unique_ptr<Kernel> makeProductKernel(const Node& node, const KernelOptions& options);

}  // namespace ingot
