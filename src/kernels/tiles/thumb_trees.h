#pragma once

#include <memory>

#include "kernels/kernel.h"

namespace ingot {

/// A `Trees` node as branches, for a Cortex-M with a float unit. Null where that does not suit.
std::unique_ptr<Kernel> makeThumbTrees(const Node& node, const KernelOptions& options);

}  // namespace ingot
