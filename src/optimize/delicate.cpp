#include "optimize/delicate.h"

#include <algorithm>
#include <ranges>

namespace ingot::passes {
namespace {

/// Whether the last bit of an operand can make a large difference.
bool jumps(const Expr& part) {
  using enum ScalarOp;
  if (part.operands().empty() || !isFloat(part.operands()[0].dtype())) return false;
  const ScalarOp op = part.op();
  return !isFloat(part.dtype()) || op == Floor || op == Ceil || op == RoundEven || op == Rem || op == Asin ||
         op == Acos || op == Acosh || op == Atanh;
}

}  // namespace

Parts delicateParts(const Expr& expr, bool delicateResult) {
  Parts delicate;
  if (delicateResult) delicate.insert(expr.identity());
  const std::vector<Expr> parts = partsOf(expr);
  for (const Expr& part : std::views::reverse(parts)) {
    if (!jumps(part) && !delicate.contains(part.identity())) continue;
    for (const Expr& operand : part.operands()) delicate.insert(operand.identity());
  }
  return delicate;
}

std::vector<bool> delicateNodes(const Graph& graph) {
  std::vector<bool> delicate(graph.nodes.size());
  // A body's outputs, which have no names, may go anywhere.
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

}  // namespace ingot::passes
