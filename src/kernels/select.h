#pragma once

#include <memory>

#include "kernels/kernel.h"

namespace ingot {

/// For a primitive that computes. The schedule turns the others into views, copies, fills and control flow, and has
/// `Mask` and `Append` from bounded/, and `Slide` from elementwise/history.h.
std::unique_ptr<Kernel> selectKernel(const Node& node, const KernelOptions& options);

/// Copies a tensor from any layout to any other. Its one input names no value: the caller supplies the view.
std::unique_ptr<Kernel> makeCopyKernel(const TensorType& type, const KernelOptions& options);
/// Sets every element, in any layout. It has no input.
std::unique_ptr<Kernel> makeFillKernel(const Shape& shape, Scalar value, const KernelOptions& options);

}  // namespace ingot
