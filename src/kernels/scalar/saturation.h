// The last steps of a quantised result, which every element pays for.
#pragma once

#include "graph/expr.h"
#include "kernels/scalar/matching.h"
#include "kernels/val.h"

namespace ingot {

/// Makes one of two clamps of an int32 in a row.
Expr mergeClamps(const Expr& root);

/// The clamp of an int32, as one saturating instruction if the target has one for these bounds. Null for other types.
Val emitSaturation(Val x, const Clamp& clamp);

/// An equal expression in which floats that become small integers are clamped by the cast alone, and rounded by two
/// additions on targets without a rounding instruction.
///
///   int8(clamp(round_even(x) + 3, -128, 127))   becomes   int8((x + 12582912) - 12582909)
Expr cheapenQuantization(const Expr& root, const Target& target);

}  // namespace ingot
