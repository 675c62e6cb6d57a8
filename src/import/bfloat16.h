// A bfloat16 is the upper half of a float32, and is imported as that float32.
#pragma once

#include "graph/expr.h"

namespace ingot {

/// `bits` is uint16.
Tensor widenBfloat16(const Tensor& bits);

/// The nearest bfloat16, with ties to even.
Expr roundToBfloat16(const Expr& x);

}  // namespace ingot
