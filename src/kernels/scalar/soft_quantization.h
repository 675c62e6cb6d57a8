#pragma once

#include "graph/expr.h"

namespace ingot {

/// For cores without a float unit: quantises a float32 by a literal scale in integer arithmetic on its bits. Every
/// result is the one that dividing in float32, and then rounding or truncating, would give.
Expr withSoftQuantization(const Expr& root);

}  // namespace ingot
