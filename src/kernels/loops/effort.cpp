#include "kernels/loops/effort.h"

#include <algorithm>

#include "kernels/scalar/cast.h"
#include "kernels/scalar/expr_emitter.h"
#include "target/cost_model.h"

namespace ingot {
namespace {

bool callsLibm(const Expr& part) {
  return part.op() >= ScalarOp::Tan || (part.op() >= ScalarOp::Exp && part.dtype() == DType::F64);
}

/// Whether the int64 parts are only those of int32(int64(x) * int64(y) >> 32), for which vector units have an
/// instruction.
bool widensOnlyToMultiply(const std::vector<Expr>& parts) {
  return std::ranges::all_of(parts, [](const Expr& part) {
    if (part.dtype() != DType::I64 || part.op() == ScalarOp::Literal) return true;
    const std::vector<Expr>& x = part.operands();
    if (part.op() == ScalarOp::Cast) return x[0].dtype() == DType::I32;
    if (part.op() == ScalarOp::Mul) return x[0].op() == ScalarOp::Cast;
    return part.op() == ScalarOp::ShiftRight && x[0].op() == ScalarOp::Mul && x[1].op() == ScalarOp::Literal &&
           x[1].literal().integer() == 32;
  });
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
  const std::vector<Expr> parts = partsOf(expr);
  const bool staysNarrow = expr.dtype() != DType::I64 && widensOnlyToMultiply(parts);
  for (const Expr& part : parts) {
    const DType dtype = staysNarrow && part.dtype() == DType::I64 ? DType::I32 : part.dtype();
    const int cycles = static_cast<int>(cyclesOfOperation(part, target));
    effort.cost += cycles;
    if (part.op() == ScalarOp::Div && target.hasFloatUnit(part.dtype())) effort.waiting += cycles - 1;
    effort.lanes = std::min(effort.lanes, callsLibm(part) ? 1 : effortOf(dtype, 0, options).lanes);
    if (part.op() == ScalarOp::Lookup) lookups += cycles;
  }
  if (effort.lanes == 1) return effort;
  if (const int registers = registersAtOnce(expr, target); registers > 1 && !effort.preferSmallCode) {
    effort.lanes *= registers;
    effort.cost *= registers;
  } else if (lookups > 0 && effort.cost - lookups <= 3) {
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
