// Proves in what range a formula of lengths stays.
#pragma once

#include <span>
#include <vector>

#include "graph/expr.h"
#include "ingot/lengths.h"

namespace ingot {

/// Argument i of the formula, which gives an integer or a bool, is an int32 in `lengths[i]`. The result holds all its
/// values, and `seen`. It is the least such range, unless the `steps` run out.
LengthRange provenRange(const Expr& formula, std::span<const LengthRange> lengths, LengthRange seen, int64_t& steps);

/// The lengths that a formula reads, in order.
std::vector<int> argumentsOf(const Expr& formula);

}  // namespace ingot
