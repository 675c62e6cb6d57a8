// The kernels that `makeBoundedKernel` chooses from.
#pragma once

#include <memory>

#include "kernels/bounded/bounded.h"

namespace ingot {

std::unique_ptr<Kernel> makeMaskKernel(const Node& node, const Prefixes& prefixes, const KernelOptions& options);
std::unique_ptr<Kernel> makeAppendKernel(const Node& node, const Prefixes& prefixes, const KernelOptions& options);
/// For a matrix product whose depth or number of columns varies.
std::unique_ptr<Kernel> makeOpenProductKernel(const Node& node, const Workload& workload, const KernelOptions& options);
/// For any other node: its ordinary kernel, on as many blocks as the lengths ask for.
std::unique_ptr<Kernel> makeBlockedKernel(const Node& node, const Workload& workload, const KernelOptions& options,
                                          const FilterSharing& sharing);

}  // namespace ingot
