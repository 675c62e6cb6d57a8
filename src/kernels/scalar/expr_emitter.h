#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "graph/expr.h"
#include "kernels/kernel.h"
#include "kernels/scalar/cast.h"
#include "kernels/scalar/formula.h"

namespace ingot {

/// How many registers of 32-bit values are best computed together. A function such as `exp` is a chain of steps that is
/// longer than a core looks ahead, and a lookup by shuffles takes a whole register of bytes.
int registersAtOnce(const Expr& expr, const Target& target);

/// Generates an expression inside a kernel.
class ExprEmitter {
 public:
  /// Adds the expression's lookup tables to the kernel's inputs.
  ExprEmitter(Expr expr, Kernel& kernel);
  /// Also leaves out the masks and guards that the values of the formula's constant operands make needless.
  ExprEmitter(const Formula& formula, Kernel& kernel);

  /// Each of `values`, the expression's arguments, is a scalar or has `lanes` lanes. The result has `lanes`.
  Val emit(CodeBuilder& code, const KernelArguments& arguments, std::span<const Val> values, int lanes) const;
  /// The same for several sets of values, each step for all of them in turn.
  Vals emitTogether(CodeBuilder& code, const KernelArguments& arguments, std::span<const Vals> sets, int lanes) const;
  int registersAtOnce(const Target& target) const { return ingot::registersAtOnce(expr_, target); }

 private:
  /// For the parts that are generated together with their operands; null for the others.
  Val emitPattern(const Expr& part, const KernelArguments& arguments,
                  const std::function<Val(const Expr&)>& valueOf) const;
  Val emitPart(const Expr& part, Vals operands) const;
  void addSealedLiterals(Kernel& kernel);
  bool isWithin(const Expr& x, Interval limits) const;

  Expr expr_;
  std::vector<std::pair<Tensor, size_t>> tableInputs_;
  /// Those of one type lie in one input, in this order.
  std::map<DType, std::vector<Tensor>> sealedLiterals_;
  std::map<DType, size_t> literalInputs_;
  std::vector<std::optional<Interval>> argumentBounds_;
};

}  // namespace ingot
