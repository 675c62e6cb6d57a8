// The plain reference for every primitive: it folds constants, and is the oracle for passes and kernels.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

namespace ingot {

/// `op` is one that `Expr::apply` takes.
Scalar evaluate(ScalarOp op, std::span<const Scalar> operands);

/// Applies `expr` to each element of the arguments, which broadcast by NumPy's rule.
Tensor evaluate(const Expr& expr, std::span<const Tensor> arguments);

/// The results of any node but an `Input`. An index out of range is refused as `Invalid`.
std::vector<Tensor> evaluate(const Node& node, std::span<const Tensor> operands);

/// As `evaluate`, but gives nothing if that would take memory or time out of proportion to the operands.
std::optional<std::vector<Tensor>> evaluateIfCheap(const Node& node, std::span<const Tensor> operands);

/// About what `evaluateIfCheap` spends of the `FoldingBudget`, bodies aside; nothing if it is sure to give nothing.
std::optional<double> stepsToFold(const Node& node);

/// Runs one inference after another, and keeps the state between them. The graph must outlive it.
class Interpreter {
 public:
  explicit Interpreter(const Graph& graph);

  std::vector<Tensor> run(std::span<const Tensor> inputs);

 private:
  const Graph& graph_;
  std::vector<Tensor> states_;
};

}  // namespace ingot
