// Attention as one kernel, which holds the scores of only a block of queries at a time.
#pragma once

#include <memory>

#include "kernels/attention/pattern.h"

namespace ingot {

/// Its result is that of the last of the nodes.
std::unique_ptr<Kernel> makeAttentionKernel(const Attention& attention, const KernelOptions& options);

}  // namespace ingot
