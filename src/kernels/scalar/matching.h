// Shapes of expressions that several rewrites look for.
#pragma once

#include <cstdint>
#include <optional>

#include "graph/expr.h"

namespace ingot {

/// Whether `x` is the binary `op` with a literal on its right.
bool hasLiteralOperand(const Expr& x, ScalarOp op);
/// That literal, if it is an integer.
std::optional<int64_t> rightLiteral(const Expr& x, ScalarOp op);

/// min(max(x, low), high) with literal bounds.
struct Clamp {
  Expr x;
  Scalar low;
  Scalar high;
};

std::optional<Clamp> matchClamp(const Expr& expr);

}  // namespace ingot
