#pragma once

#include <memory>
#include <span>

#include "kernels/select.h"

namespace ingot {

/// For `Conv` and `MatMul`. `uses` are the nodes whose kernels are to pack the filter alike, as `SharedFilters` has
/// them.
std::unique_ptr<Kernel> makeProductKernel(const Node& node, const KernelOptions& options,
                                          std::span<const Node* const> uses = {});

}  // namespace ingot
