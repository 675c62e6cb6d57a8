#include "optimize/formula.h"

#include <algorithm>

#include "graph/interpreter.h"
#include "graph/walks.h"
#include "target/cost_model.h"

namespace ingot::passes {
namespace {

/// With just the arguments that are used, each once, in the order of their first use.
Formula compacted(const Formula& formula, Values first) {
  Formula result{formula.expr, std::move(first)};
  result.expr = result.include(formula);
  return result;
}

}  // namespace

Formula Formula::of(const Node& node) {
  Formula formula{*expressionOf(node.op), Values(epilogueOf(node.op) ? 1 : 0)};
  formula.arguments.insert(formula.arguments.end(), node.operands.begin() + ownOperandCount(node.op),
                           node.operands.end());
  return formula;
}

Expr Formula::argumentFor(Value value) {
  const auto index = std::ranges::find(arguments, value) - arguments.begin();
  if (index == std::ssize(arguments)) arguments.push_back(value);
  return Expr::argument(static_cast<int>(index), value.dtype());
}

Expr Formula::include(const Formula& other) {
  return transform(other.expr, [&](const Expr& part) {
    if (part.op() != ScalarOp::Argument) return part;
    const Value value = other.arguments[part.argumentIndex()];
    return value ? argumentFor(value) : part;
  });
}

void Formula::replaceArguments(const std::function<Expr(Value)>& replacement) {
  expr = transform(expr, [&](const Expr& part) {
    const Value value = part.op() == ScalarOp::Argument ? arguments[part.argumentIndex()] : Value();
    return value ? replacement(value) : part;
  });
}

const Tensor* Formula::constantAt(const Expr& part) const {
  if (part.op() != ScalarOp::Argument) return nullptr;
  const Value value = arguments[part.argumentIndex()];
  return value ? value.constant() : nullptr;
}

Values ownOperands(const Node& node) {
  return {node.operands.begin(), node.operands.begin() + ownOperandCount(node.op)};
}

bool hasPlainEpilogue(const Node& node) {
  const Expr* epilogue = epilogueOf(node.op);
  return epilogue && epilogue->op() == ScalarOp::Argument && epilogue->argumentIndex() == 0 &&
         std::ssize(node.operands) == ownOperandCount(node.op);
}

const Product& productOf(const Node& node) {
  const auto* conv = node.as<op::Conv>();
  return conv ? conv->product : node.as<op::MatMul>()->product;
}

Value addMap(GraphBuilder& builder, const Formula& body, const Shape& shape) {
  const Formula used = compacted(body, {});
  if (used.expr.op() == ScalarOp::Literal) return builder.broadcast(builder.constant(used.expr.literal()), shape);
  if (used.arguments.empty()) return builder.broadcast(builder.constant(evaluate(used.expr, {})), shape);
  return builder.broadcast(builder.mapAll(used.arguments, [&](auto) { return used.expr; }), shape);
}

Value addWithEpilogue(GraphBuilder& builder, Op op, Values ownOperands, const Formula& epilogue) {
  const Formula used = compacted(epilogue, Values(1));
  *epilogueOf(op) = used.expr;
  ownOperands.insert(ownOperands.end(), used.arguments.begin() + 1, used.arguments.end());
  return builder.add(std::move(op), std::move(ownOperands)).result();
}

Value withFormula(GraphBuilder& builder, const Node& node, const Formula& formula) {
  if (node.as<op::Map>()) return addMap(builder, formula, node.results[0].shape);
  return addWithEpilogue(builder, node.op, ownOperands(node), formula);
}

bool hasFormula(const Node& node, const Formula& formula) {
  const Formula own = Formula::of(node);
  if (own.expr.operands().empty()) return false;
  const Formula used = compacted(formula, Values(epilogueOf(node.op) ? 1 : 0));
  return used.arguments == own.arguments && sameStructure(used.expr, own.expr) &&
         partsOf(used.expr).size() == partsOf(own.expr).size();
}

Value applyEpilogue(GraphBuilder& builder, const Node& node, Value computed) {
  Formula body = Formula::of(node);
  body.arguments[0] = builder.cast(computed, computedType(node));
  return addMap(builder, body, node.results[0].shape);
}

Expr replacePart(const Expr& root, const Expr& part, const Expr& replacement) {
  return transform(root, [&](const Expr& other) { return other.identity() == part.identity() ? replacement : other; });
}

int countOperations(const Expr& expr) {
  return static_cast<int>(std::ranges::count_if(
      partsOf(expr), [](const Expr& part) { return !part.operands().empty() && !part.isSealedLiteral(); }));
}

int costOf(const Expr& part) {
  if (part.isSealedLiteral()) return 0;
  // With an unknown shift, it goes both ways and rounds in the general form.
  constexpr int costOfAnyRescale = 16;
  if (part.op() == ScalarOp::RescaleTwice && part.operands()[2].isSealedLiteral()) return costOfAnyRescale;
  return static_cast<int>(cyclesOfOperation(part, typicalCore()));
}

int totalCostOf(const Expr& expr) {
  int cost = 0;
  for (const Expr& part : partsOf(expr)) cost += costOf(part);
  return cost;
}

}  // namespace ingot::passes
