#pragma once

#include "graph/expr.h"
#include "kernels/select.h"

namespace ingot {

/// What a loop does for each element, as far as that decides the loop's shape.
struct Effort {
  /// The elements that are best computed at once.
  int lanes = 1;
  /// The cost model's cycles for that many, if they ran one after another.
  int cost = 0;
  bool preferSmallCode = false;
  /// The part of the cost that is no code, but the wait for a division.
  int waiting = 0;
  /// How often an inference enters the loops, as when they cover a few rows at a time.
  int64_t entries = 1;

  /// The copies of the work in one trip of a loop.
  int unroll() const;
};

Effort effortOf(DType dtype, int cost, const KernelOptions& options);
Effort effortOf(const Expr& expr, const KernelOptions& options);

}  // namespace ingot
