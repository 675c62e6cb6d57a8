#include "kernels/scalar/matching.h"

#include <vector>

namespace ingot {

bool hasLiteralOperand(const Expr& x, ScalarOp op) { return x.op() == op && x.operands()[1].op() == ScalarOp::Literal; }

std::optional<int64_t> rightLiteral(const Expr& x, ScalarOp op) {
  if (!hasLiteralOperand(x, op) || !isInteger(x.operands()[1].dtype())) return std::nullopt;
  return x.operands()[1].literal().integer();
}

std::optional<Clamp> matchClamp(const Expr& expr) {
  if (!hasLiteralOperand(expr, ScalarOp::Min) || !hasLiteralOperand(expr.operands()[0], ScalarOp::Max))
    return std::nullopt;
  const std::vector<Expr>& inner = expr.operands()[0].operands();
  return Clamp{inner[0], inner[1].literal(), expr.operands()[1].literal()};
}

}  // namespace ingot
