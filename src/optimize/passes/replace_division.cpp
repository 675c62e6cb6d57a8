#include "optimize/passes/replace_division.h"

#include <ranges>

#include "optimize/digits.h"
#include "optimize/formula.h"
#include "optimize/last_places.h"

namespace ingot::passes {
namespace {

bool suitsReciprocal(Scalar divisor, bool exactly) {
  const double reciprocal = Scalar::ofReal(divisor.dtype(), 1 / divisor.real()).real();
  return isNormal(divisor.dtype(), reciprocal) && (!exactly || isPowerOfTwo(divisor.real()));
}

bool canMultiply(const Formula& formula, const Expr& divisor, bool exactly) {
  if (divisor.op() == ScalarOp::Literal) return suitsReciprocal(divisor.literal(), exactly);
  const Tensor* constant = formula.constantAt(divisor);
  for (int64_t i = 0, count = constant ? constant->elements() : 0; i < count; ++i) {
    if (!suitsReciprocal(constant->at(i), exactly)) return false;
  }
  return constant != nullptr;
}

Value replaceIn(Rewriter& rewriter, const Node& node, const AbsorbedRoundings& roundings) {
  Formula formula = Formula::of(node);
  const Expr before = formula.expr;
  const Parts absorbed = roundings.partsIn(rewriter.original(), before);
  const std::vector<Expr> parts = partsOf(before);
  // Users first: replacing a part leaves the identity of its operands alone.
  for (const Expr& part : std::views::reverse(parts)) {
    if (part.op() != ScalarOp::Div || !isFloat(part.dtype())) continue;
    const Expr& divisor = part.operands()[1];
    if (!canMultiply(formula, divisor, !absorbed.contains(part.identity()) || part.dtype() == DType::F16)) continue;
    formula.expr = replacePart(formula.expr, part, part.operands()[0] * (1 / divisor));
  }
  return formula.expr.identity() == before.identity() ? Value() : withFormula(rewriter, node, formula);
}

}  // namespace

Graph replaceDivision(const Graph& graph) {
  const AbsorbedRoundings roundings(graph);
  return rewrite(graph, [&](Rewriter& rewriter, const Node& node) {
    return expressionOf(node.op) ? replaceIn(rewriter, node, roundings) : Value();
  });
}

}  // namespace ingot::passes
