#include "kernels/loops/effort.h"

#include <algorithm>

#include "kernels/scalar/cast.h"

namespace ingot {
namespace {

int costOf(const Expr& part, const Target& target) {
  const bool isSoftFloat = isFloat(part.dtype()) && !target.hasFloatUnit(arithmeticType(part.dtype()));
  switch (part.op()) {
    case ScalarOp::Argument:
    case ScalarOp::Literal:
    case ScalarOp::Bitcast: return 0;
    case ScalarOp::Cast: return isFloat(part.dtype()) || isFloat(part.operands()[0].dtype()) ? 3 : 0;
    case ScalarOp::MulHigh:
    case ScalarOp::Div: return 4;
    case ScalarOp::Rem:
    case ScalarOp::RescaleTwice:
    case ScalarOp::RescaleOnce: return 20;
    default: return part.op() >= ScalarOp::Exp || isSoftFloat ? 25 : 1;
  }
}

bool callsLibm(const Expr& part) {
  return part.op() >= ScalarOp::Tan || (part.op() >= ScalarOp::Exp && part.dtype() == DType::F64);
}

}  // namespace

int Effort::unroll() const {
  if (preferSmallCode || cost > 16) return 1;
  return cost > 5 ? 2 : 4;
}

Effort effortOf(DType dtype, int cost, const KernelOptions& options) {
  const int lanes = options.target.lanes(dtype == DType::Bool ? DType::U8 : arithmeticType(dtype));
  return {lanes, cost, options.goal == Goal::Size};
}

Effort effortOf(const Expr& expr, const KernelOptions& options) {
  const Target& target = options.target;
  Effort effort = effortOf(expr.dtype(), 0, options);
  bool looksUp = false;
  for (const Expr& part : partsOf(expr)) {
    effort.cost += costOf(part, target);
    effort.lanes = std::min(effort.lanes, callsLibm(part) ? 1 : effortOf(part.dtype(), 0, options).lanes);
    looksUp |= part.op() == ScalarOp::Lookup;
  }
  if (effort.lanes == 1) return effort;
  if (looksUp && effort.cost <= 4) {
    // Little but the lookup, which only Helium does without taking the vector apart.
    effort.lanes = target.has("mve") ? 16 / std::min(sizeOf(expr.dtype()), 4) : 1;
  } else if (!target.isMicrocontroller() && effort.lanes * sizeOf(expr.dtype()) < 16 && effort.cost <= 40) {
    // Narrowing instructions take two registers.
    effort.lanes *= 2;
    effort.cost *= 2;
  }
  return effort;
}

}  // namespace ingot
