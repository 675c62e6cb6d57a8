#pragma once

#include <span>
#include <unordered_map>

#include "kernels/kernel.h"

namespace ingot {

/// What one node's kernel may spend on speed.
struct Allowance {
  /// The scratch that would not raise the peak of memory. It errs on the low side, since kernels are yet to be chosen:
  /// the peak is that of one product's input and output, and nothing runs in place.
  int64_t ramBytes = 0;
  int64_t flashBytes = 0;
};

using Allowances = std::unordered_map<const Node*, Allowance>;

/// For a model's nodes, which run in this order, and those of their bodies, which get no RAM.
/// `options.spareFlashBytes` go to those that save most for each byte.
Allowances allowancesOf(std::span<const Node* const> order, const KernelOptions& options);

}  // namespace ingot
