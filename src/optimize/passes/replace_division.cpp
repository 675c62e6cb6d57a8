#include "optimize/passes/replace_division.h"

#include <cmath>
#include <ranges>

#include "optimize/delicate.h"
#include "optimize/formula.h"

namespace ingot::passes {
namespace {

bool suitsReciprocal(Scalar divisor, bool exactly) {
  const double reciprocal = Scalar::ofReal(divisor.dtype(), 1 / divisor.real()).real();
  const bool normal =
      divisor.dtype() == DType::F32 ? std::isnormal(static_cast<float>(reciprocal)) : std::isnormal(reciprocal);
  int exponent = 0;
  return normal && (!exactly || std::fabs(std::frexp(divisor.real(), &exponent)) == 0.5);
}

bool canMultiply(const Formula& formula, const Expr& divisor, bool exactly) {
  if (divisor.op() == ScalarOp::Literal) return suitsReciprocal(divisor.literal(), exactly);
  const Tensor* constant = formula.constantAt(divisor);
  for (int64_t i = 0, count = constant ? constant->elements() : 0; i < count; ++i) {
    if (!suitsReciprocal(constant->at(i), exactly)) return false;
  }
  return constant != nullptr;
}

Value replaceIn(Rewriter& rewriter, const Node& node, bool delicateResult) {
  Formula formula = Formula::of(node);
  const Expr before = formula.expr;
  const Parts delicate = delicateParts(before, delicateResult);
  const std::vector<Expr> parts = partsOf(before);
  // Users first: replacing a part leaves the identity of its operands alone.
  for (const Expr& part : std::views::reverse(parts)) {
    if (part.op() != ScalarOp::Div || !isFloat(part.dtype())) continue;
    const Expr& divisor = part.operands()[1];
    if (!canMultiply(formula, divisor, delicate.contains(part.identity()) || part.dtype() == DType::F16)) continue;
    formula.expr = replacePart(formula.expr, part, part.operands()[0] * (1 / divisor));
  }
  return formula.expr.identity() == before.identity() ? Value() : withFormula(rewriter, node, formula);
}

}  // namespace

Graph replaceDivision(const Graph& graph) {
  const std::vector<bool> delicate = delicateNodes(graph);
  return rewrite(graph, [&](Rewriter& rewriter, const Node& node) {
    return expressionOf(node.op) ? replaceIn(rewriter, node, delicate[rewriter.original().id]) : Value();
  });
}

}  // namespace ingot::passes
