#pragma once

#include "graph/expr.h"

namespace ingot::passes {

/// Applies identities such as x * 1 = x, none of which changes what becomes of NaN, an infinity or a zero's sign, and
/// makes equal parts one. Only a small power, which becomes a product or a root, may round differently.
Expr simplify(const Expr& expr);

}  // namespace ingot::passes
