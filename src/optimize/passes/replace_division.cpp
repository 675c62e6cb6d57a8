#include "optimize/passes/replace_division.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "optimize/formula.h"

namespace ingot::passes {
namespace {

using Parts = std::unordered_set<const void*>;

/// Whether the last bit of an operand can make a large difference.
bool jumps(const Expr& part) {
  using enum ScalarOp;
  if (part.operands().empty() || !isFloat(part.operands()[0].dtype())) return false;
  const ScalarOp op = part.op();
  return !isFloat(part.dtype()) || op == Floor || op == Ceil || op == RoundEven || op == Rem || op == Asin ||
         op == Acos || op == Acosh || op == Atanh;
}

/// The parts whose last bit matters.
Parts delicateParts(const Expr& expr, bool delicateResult) {
  Parts delicate;
  if (delicateResult) delicate.insert(expr.identity());
  const std::vector<Expr> parts = partsOf(expr);
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (!jumps(*part) && !delicate.contains(part->identity())) continue;
    for (const Expr& operand : part->operands()) delicate.insert(operand.identity());
  }
  return delicate;
}

/// For each node, whether the last bit of its results matters. A sum's last bit is uncertain anyway.
std::vector<bool> delicateNodes(const Graph& graph) {
  std::vector<bool> delicate(graph.nodes.size());
  // A body's outputs may go anywhere.
  for (const Port& output : graph.outputs) delicate[output.value.node->id] = output.name.empty();
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    const Node& node = *graph.nodes[id];
    const Expr* expr = expressionOf(node.op);
    const bool sums =
        node.as<op::Conv>() || node.as<op::MatMul>() || node.as<op::Softmax>() || node.as<op::Normalize>();
    const bool matters = delicate[id] || node.as<op::Loop>() || node.as<op::If>() ||
                         (expr && std::ranges::any_of(partsOf(*expr), jumps));
    const int unaffected = sums ? ownOperandCount(node.op) : 0;
    for (Value operand : std::span(node.operands).subspan(unaffected)) {
      if (matters) delicate[operand.node->id] = true;
    }
  }
  return delicate;
}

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
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (part->op() != ScalarOp::Div || !isFloat(part->dtype())) continue;
    const Expr& divisor = part->operands()[1];
    if (!canMultiply(formula, divisor, delicate.contains(part->identity()) || part->dtype() == DType::F16)) continue;
    formula.expr = replacePart(formula.expr, *part, part->operands()[0] * (1 / divisor));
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
