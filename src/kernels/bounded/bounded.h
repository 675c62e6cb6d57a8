// Kernels whose work is in proportion to run-time lengths. They keep the layouts of the largest shapes.
#pragma once

#include <memory>

#include "kernels/bounded/prefix.h"
#include "kernels/conv/shared_filters.h"

namespace ingot {

/// The part of a node's work that is needed.
struct Workload {
  /// Of the results. A kernel may compute more, unless that could make it fail.
  Prefixes results;
  /// Of the first operand, along the axes that the node combines. A kernel reads no more than that.
  Prefixes combined;
};

/// For a node whose workload varies, and for `Mask` and `Append`.
std::unique_ptr<Kernel> makeBoundedKernel(const Node& node, const Workload& workload, const KernelOptions& options,
                                          const FilterSharing& sharing = {});

/// As the plain ones, with the lengths for further inputs.
std::unique_ptr<Kernel> makeBoundedCopyKernel(const TensorType& type, const Prefixes& prefixes,
                                              const KernelOptions& options);
std::unique_ptr<Kernel> makeBoundedFillKernel(const Shape& shape, Scalar value, const Prefixes& prefixes,
                                              const KernelOptions& options);

}  // namespace ingot
