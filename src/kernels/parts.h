#pragma once

#include <optional>

#include "kernels/kernel.h"

namespace ingot {

/// For a `MatMul` and its kernel: the kernel that suits any `count` neighbouring rows of it. There is none if a
/// constant varies by row, or if it would round differently.
std::optional<KernelPart> partForRows(const Node& product, const Kernel& whole, int64_t count,
                                      const KernelOptions& options);

}  // namespace ingot
