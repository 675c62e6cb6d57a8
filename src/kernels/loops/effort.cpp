#include "kernels/loops/effort.h"

#include <algorithm>

#include "kernels/scalar/cast.h"
#include "target/cost_model.h"

namespace ingot {
namespace {

bool callsLibm(const Expr& part) {
  return part.op() >= ScalarOp::Tan || (part.op() >= ScalarOp::Exp && part.dtype() == DType::F64);
}

}  // namespace

int Effort::unroll() const {
  if (preferSmallCode || cost - waiting > 16) return 1;
  return cost > 5 ? 2 : 4;
}

Effort effortOf(DType dtype, int cost, const KernelOptions& options) {
  const int lanes = options.target.lanes(dtype == DType::Bool ? DType::U8 : arithmeticType(dtype));
  return {lanes, cost, options.goal == Goal::Size};
}

Effort effortOf(const Expr& expr, const KernelOptions& options) {
  const Target& target = options.target;
  Effort effort = effortOf(expr.dtype(), 0, options);
  int lookups = 0;
  for (const Expr& part : partsOf(expr)) {
    const int cycles = static_cast<int>(cyclesOfOperation(part, target));
    effort.cost += cycles;
    if (part.op() == ScalarOp::Div && target.hasFloatUnit(part.dtype())) effort.waiting += cycles - 1;
    effort.lanes = std::min(effort.lanes, callsLibm(part) ? 1 : effortOf(part.dtype(), 0, options).lanes);
    if (part.op() == ScalarOp::Lookup) lookups += cycles;
  }
  if (effort.lanes == 1) return effort;
  if (lookups > 0 && effort.cost - lookups <= 3) {
    // Little but the lookup, which only Helium does without taking the vector apart.
    effort.lanes = target.has("mve") ? 16 / std::min(sizeOf(expr.dtype()), 4) : 1;
  } else if (!target.core().inOrder && effort.lanes * sizeOf(expr.dtype()) < 16 && effort.cost <= 40) {
    // Narrowing instructions take two registers.
    effort.lanes *= 2;
    effort.cost *= 2;
  }
  return effort;
}

}  // namespace ingot
