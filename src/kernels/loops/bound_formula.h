#pragma once

#include <optional>
#include <vector>

#include "kernels/loops/effort.h"
#include "kernels/scalar/expr_emitter.h"

namespace ingot {

/// A formula whose operands and tables have become inputs of a kernel.
class BoundFormula {
 public:
  BoundFormula(const Formula& formula, Kernel& kernel, const KernelOptions& options);

  const Effort& effort() const { return effort_; }
  bool isOperand(size_t input) const { return input >= firstInput_ && input < firstInput_ + operandCount_; }
  /// `leading`, followed by the formula's operands.
  std::vector<Operand> withOperands(std::vector<Operand> leading, const KernelArguments& arguments) const;

  /// `values` are the expression's arguments: scalars, or vectors of one length.
  Val emit(CodeBuilder& code, const KernelArguments& arguments, const Vals& values) const;

 private:
  size_t firstInput_;
  size_t operandCount_;
  ExprEmitter emitter_;
  Effort effort_;
};

/// Adds the node's own operands to the kernel's inputs, in any layout, and then binds its epilogue. `computed` bounds
/// the element that the epilogue gets.
BoundFormula bindOperandsAndEpilogue(const Node& node, std::optional<Interval> computed, Kernel& kernel,
                                     const KernelOptions& options);

}  // namespace ingot
