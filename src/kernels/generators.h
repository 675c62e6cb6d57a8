// The kernels that `selectKernel` chooses from, each for a node of its primitive.
#pragma once

#include <memory>

#include "kernels/select.h"

namespace ingot {

std::unique_ptr<Kernel> makeIotaKernel(const Node& node, const KernelOptions& options);
std::unique_ptr<Kernel> makeMapKernel(const Node& node, const KernelOptions& options);
std::unique_ptr<Kernel> makeGatherKernel(const Node& node, const KernelOptions& options);
std::unique_ptr<Kernel> makeScatterKernel(const Node& node, const KernelOptions& options);
std::unique_ptr<Kernel> makeReduceKernel(const Node& node, const KernelOptions& options);
std::unique_ptr<Kernel> makeReduceWindowKernel(const Node& node, const KernelOptions& options);
std::unique_ptr<Kernel> makeCumulateKernel(const Node& node, const KernelOptions& options);
std::unique_ptr<Kernel> makeBlockProductKernel(const Node& node, const KernelOptions& options);
std::unique_ptr<Kernel> makeTopKKernel(const Node& node, const KernelOptions& options);
std::unique_ptr<Kernel> makeSoftmaxKernel(const Node& node, const KernelOptions& options);
std::unique_ptr<Kernel> makeNormalizeKernel(const Node& node, const KernelOptions& options);
std::unique_ptr<Kernel> makeFourierKernel(const Node& node, const KernelOptions& options);
std::unique_ptr<Kernel> makeTreesKernel(const Node& node, const KernelOptions& options);
std::unique_ptr<Kernel> makeCustomKernel(const Node& node, const KernelOptions& options);

}  // namespace ingot
