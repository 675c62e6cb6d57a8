#pragma once

#include <optional>
#include <span>

#include "kernels/scalar/interval.h"
#include "target/target.h"

namespace ingot {

/// Expands each rescale whose operands' bounds rule out overflow. The zero point joins the rounding constant,
/// and under a ReLU the correction for negative ties goes:
///
///   max(rescale_twice(x, m, -r) + zero, zero)   becomes   max((mul_high(x, m) + (2^(r-1) + (zero << r))) >> r, zero)
///
/// Everything but `x` is normally constant, so the caller is left to precompute the new terms. With `sharesCode`,
/// layers that differ only in their constants should get equal code, so the zero point stays among the channels' terms.
Expr lowerRescales(const Expr& root, std::span<const std::optional<Interval>> arguments, const Target& target,
                   bool sharesCode);

}  // namespace ingot
