#pragma once

#include "graph/expr.h"
#include "kernels/val.h"

namespace ingot {

/// Generates `op`, one that `Expr::apply` takes, with the meaning that `ScalarOp` gives it. Scalars mix with vectors.
Val emitScalarOp(ScalarOp op, const Vals& operands);

}  // namespace ingot
