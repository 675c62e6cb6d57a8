#pragma once

#include <span>
#include <vector>

#include "graph/expr.h"
#include "kernels/kernel.h"

namespace ingot {

/// Generates `op`, one that `Expr::apply` takes, with the meaning that `ScalarOp` gives it. Scalars mix with vectors.
Val emitScalarOp(ScalarOp op, const Vals& operands);
/// With the meaning of `ScalarOp::Cast`.
Val emitCast(Val x, DType dtype);

/// Generates an expression inside a kernel.
class ExprEmitter {
 public:
  /// Adds the expression's lookup tables to the kernel's inputs.
  ExprEmitter(Expr expr, Kernel& kernel);

  /// Each of `values`, the expression's arguments, is a scalar or has `lanes` lanes. The result has `lanes`.
  Val emit(CodeBuilder& code, const KernelArguments& arguments, std::span<const Val> values, int lanes) const;

 private:
  Expr expr_;
  std::vector<std::pair<Tensor, size_t>> tableInputs_;
};

}  // namespace ingot
