#pragma once

#include <memory>
#include <optional>

#include "kernels/select.h"

namespace ingot {

/// A pooling over rows, or a dense layer on a flattened image, that takes its input a few rows at a time:
///
///   totals = identity;  for each row r: totals = combine(totals, terms of row r);  result = epilogue(totals)
///
/// Only integer kernels have one, as their totals do not depend on the order of the terms.
struct RunningTotal {
  Scalar identity;
  /// How `add` sees the node's first operand, and the totals.
  Shape inputShape;
  Shape totalsShape;
  /// Its output is the totals, broadcast to one element for each term. So its rows are those of its first input.
  Shape termsShape;
  std::shared_ptr<const Kernel> add;
  /// Its first input is the totals, in the result's shape. All further inputs of both kernels are constants.
  std::shared_ptr<const Kernel> finish;
};

}  // namespace ingot
