// Formulas on the rows of a tensor that is reshaped on the way. Rows are counted through all axes but the last.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kernels/scalar/expr_emitter.h"

namespace ingot {

/// Argument 0 of `expr` is the float32 element, and argument i + 1 is operands[i].
struct RowFormula {
  struct Term {
    Value value;
    /// What it broadcasts to.
    Shape shape;
  };

  Expr expr = Expr::argument(0, DType::F32);
  std::vector<Term> operands;

  bool isPlain() const { return expr.op() == ScalarOp::Argument && expr.argumentIndex() == 0; }
  /// Goes on with a node's epilogue, or with a map of which `element` is the result so far.
  void append(const Node& node, Value element);
};

/// Where a formula gives the same for any element, as it does where a mask hides a score.
struct Indifference {
  /// A bool, which does not use argument 0.
  RowFormula condition;
  /// It holds only for elements of at most `largestAbsorbed` in size, which a huge addend absorbs.
  bool needsBound = false;
};

constexpr double largestAbsorbed = 0x1p64;

std::optional<Indifference> indifferenceOf(const RowFormula& formula);

/// A row's position along each axis but the last.
Vals indicesOfRow(Val row, const Shape& shape);

/// A formula whose operands and tables have become inputs of a kernel.
class BoundRowFormula {
 public:
  /// Gives the results for `x`, the elements from `column` on.
  using OfRow = std::function<Val(Val x, Val column)>;

  BoundRowFormula(const RowFormula& formula, Kernel& kernel);

  OfRow atRow(const KernelArguments& arguments, Val row) const;

 private:
  ExprEmitter emitter_;
  size_t firstInput_;
  std::vector<Shape> shapes_;
};

}  // namespace ingot
