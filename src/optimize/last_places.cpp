#include "optimize/last_places.h"

#include <algorithm>
#include <ranges>

#include "optimize/digits.h"
#include "optimize/formula.h"

namespace ingot::passes {
namespace {

/// Whether a change in the last place of that operand is at most one in the last places of the result.
bool keepsLastPlaces(ScalarOp op, size_t operand) {
  using enum ScalarOp;
  if (op == Div) return operand == 0;
  if (op == Select) return operand != 0;
  return op == Mul || op == Neg || op == Abs || op == Min || op == Max;
}

/// Whether the node's own operands are only moved, chosen from, or are terms of a reduction.
bool passesElementsOn(const Node& node) {
  return node.isRearrangement() || node.as<op::Pad>() || node.as<op::Concat>() || node.as<op::Gather>() ||
         node.as<op::Reduce>() || node.as<op::ReduceWindow>();
}

}  // namespace

bool roundsAnyway(const Node& node) {
  if (!node.as<op::Conv>() && !node.as<op::MatMul>()) return false;
  const Tensor* filter = node.operands[1].constant();
  if (!filter || !isFloat(filter->dtype()) || !isFloat(productOf(node).accumulator)) return false;
  const int64_t columns = filter->shape().back();
  const int64_t count = filter->elements();
  for (int64_t column = 0; column < columns; ++column) {
    int terms = 0;
    bool inexact = false;
    for (int64_t position = column; position < count && (terms < 2 || !inexact); position += columns) {
      const double weight = filter->at(position).real();
      terms += weight != 0 ? 1 : 0;
      inexact = inexact || !isRoundNumber(weight);
    }
    if (terms == 1 || (terms > 1 && !inexact)) return false;
  }
  return true;
}

AbsorbedRoundings::AbsorbedRoundings(const Graph& graph) : absorbed_(graph.nodes.size(), true) {
  for (const Port& output : graph.outputs) absorbed_[output.value.node->id] = false;
  for (const State& state : graph.states) absorbed_[state.next.node->id] = false;
  for (const auto& node : std::views::reverse(graph.nodes)) {
    const std::vector<bool> operands = operandsOf(*node);
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!operands[i]) absorbed_[node->operands[i].node->id] = false;
    }
  }
}

Parts AbsorbedRoundings::partsIn(const Node& node, const Expr& expr) const {
  if (!absorbed_[node.id]) return {};
  const std::vector<Expr> parts = partsOf(expr);
  Parts absorbed;
  for (const Expr& part : parts) absorbed.insert(part.identity());
  for (const Expr& part : std::views::reverse(parts)) {
    for (size_t i = 0; i < part.operands().size(); ++i) {
      if (!absorbed.contains(part.identity()) || !keepsLastPlaces(part.op(), i))
        absorbed.erase(part.operands()[i].identity());
    }
  }
  return absorbed;
}

std::vector<bool> AbsorbedRoundings::operandsOf(const Node& node) const {
  const Expr* expr = expressionOf(node.op);
  std::vector<bool> operands(node.operands.size(), absorbed_[node.id] && (expr || passesElementsOn(node)));
  if (!expr) return operands;

  const int own = ownOperandCount(node.op);
  const Parts absorbed = partsIn(node, *expr);
  for (const Expr& part : partsOf(*expr)) {
    if (part.op() != ScalarOp::Argument || absorbed.contains(part.identity())) continue;
    // The computed element stands for the first operand.
    const int index = part.argumentIndex();
    operands[own == 0 || index == 0 ? index : own + index - 1] = false;
  }
  if (own > 0 && !passesElementsOn(node)) std::fill_n(operands.begin(), own, roundsAnyway(node));
  return operands;
}

}  // namespace ingot::passes
