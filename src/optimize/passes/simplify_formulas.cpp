#include "optimize/passes/simplify_formulas.h"

#include <algorithm>
#include <cstring>

#include "graph/interpreter.h"
#include "optimize/algebra.h"
#include "optimize/formula.h"

namespace ingot::passes {
namespace {

bool repeatsAlong(const Tensor& tensor, int axis) {
  const int64_t step = denseStrides(tensor.shape())[axis] * sizeOf(tensor.dtype());
  const int64_t block = step * tensor.shape()[axis];
  const std::byte* end = tensor.data().data() + tensor.data().size();
  for (const std::byte* start = tensor.data().data(); start != end; start += block) {
    if (std::memcmp(start, start + step, block - step) != 0) return false;
  }
  return true;
}

Expr smallestArgument(Rewriter& rewriter, Formula& formula, Value value) {
  if (madeBy<op::Broadcast>(value)) value = sourceOf(value);
  const Tensor* constant = value.constant();
  if (!constant && value.stored() && value.type().elements() == 1) return Expr::sealedLiteral(*value.stored());
  if (!constant) return formula.argumentFor(value);
  if (const std::optional<Scalar> uniform = constant->uniformValue()) return *uniform;
  Value smallest = value;
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (value.shape()[axis] > 1 && repeatsAlong(*constant, axis)) smallest = rewriter.sliceAxis(smallest, axis, 0, 1);
  }
  return formula.argumentFor(rewriter.folded(smallest));
}

/// An operation on constants as one constant, unless that would be larger than they are.
Expr precompute(Rewriter& rewriter, Formula& formula, const Expr& part) {
  std::vector<Tensor> constants;
  std::vector<Expr> operands = part.operands();
  Shape shape;
  int64_t elements = 0;
  for (Expr& operand : operands) {
    if (operand.op() == ScalarOp::Literal) continue;
    const Tensor* constant = formula.constantAt(operand);
    if (!constant) return part;
    operand = Expr::argument(static_cast<int>(constants.size()), operand.dtype());
    constants.push_back(*constant);
    shape = broadcastShapes(shape, constant->shape());
    elements += constant->elements();
  }
  if (constants.empty() || elementCount(shape) > elements) return part;
  return smallestArgument(rewriter, formula, rewriter.constant(evaluate(part.withOperands(operands), constants)));
}

/// (x + a) + b is x + (a + b) for integers, which saves a step if a and b are constants.
Expr gatherAddends(Rewriter& rewriter, Formula& formula, const Expr& part) {
  if (part.op() != ScalarOp::Add || isFloat(part.dtype()) || part.operands()[0].op() != ScalarOp::Add) return part;
  const std::vector<Expr>& inner = part.operands()[0].operands();
  const Expr sum = precompute(rewriter, formula, inner[1] + part.operands()[1]);
  return sum.operands().empty() ? inner[0] + sum : part;
}

Replacement simplifyFormula(Rewriter& rewriter, const Node& node) {
  if (!expressionOf(node.op) || hasPlainEpilogue(node) || node.results[0].elements() == 0) return {};
  Formula formula = Formula::of(node);
  formula.replaceArguments([&](Value value) { return smallestArgument(rewriter, formula, value); });
  formula.expr = simplify(transform(formula.expr, [&](const Expr& part) {
    return gatherAddends(rewriter, formula, precompute(rewriter, formula, part));
  }));
  return hasFormula(node, formula) ? Value() : withFormula(rewriter, node, formula);
}

}  // namespace

Graph simplifyFormulas(const Graph& graph) { return rewrite(graph, simplifyFormula); }

}  // namespace ingot::passes
