#pragma once

#include "kernels/loops/bound_formula.h"

namespace ingot {

/// The arithmetic that `Reduce` and `ReduceWindow` share: from the elements to a total, and through the epilogue.
class Reducer {
 public:
  struct Spec {
    Combiner combiner;
    DType accumulator;
    /// The most elements in one total.
    int64_t terms;
  };

  /// Gives the kernel its inputs, the node's own operand first.
  Reducer(const Node& node, Spec spec, Kernel& kernel, const KernelOptions& options);

  const Effort& effort() const { return effort_; }
  const BoundFormula& epilogue() const { return epilogue_; }
  /// The operand, the result, and then the epilogue's operands.
  std::vector<Operand> tensors(const KernelArguments& arguments) const;

  Scalar identity() const { return identityOf(spec_.combiner, working_); }
  Val term(Val element) const;
  Val combine(Val a, Val b) const;
  Val finish(const KernelArguments& arguments, Val total, Vals epilogueOperands) const;

 private:
  Spec spec_;
  /// The totals' type in registers.
  DType working_;
  Effort effort_;
  BoundFormula epilogue_;
};

}  // namespace ingot
