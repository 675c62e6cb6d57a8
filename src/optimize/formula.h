#pragma once

#include <functional>

#include "optimize/rewriter.h"

namespace ingot::passes {

/// A map's body or an epilogue, with the value of each argument. An epilogue's argument 0 is the null value.
struct Formula {
  Expr expr;
  Values arguments;

  /// The node must have an expression.
  static Formula of(const Node& node);

  /// Adds an argument if there is none for `value` yet.
  Expr argumentFor(Value value);
  /// `other`'s expression in terms of this formula's arguments. Its computed element, if any, is this one's.
  Expr include(const Formula& other);
  /// Replaces each argument but the computed element.
  void replaceArguments(const std::function<Expr(Value)>& replacement);
  /// Null unless `part` is an argument that is a constant.
  const Tensor* constantAt(const Expr& part) const;
};

/// The operands that are not the expression's.
Values ownOperands(const Node& node);
bool hasPlainEpilogue(const Node& node);
/// For a convolution or a matrix product.
const Product& productOf(const Node& node);

// These leave out the arguments that the expression does not use.

Value addMap(GraphBuilder& builder, const Formula& body, const Shape& shape);
Value addWithEpilogue(GraphBuilder& builder, Op op, Values ownOperands, const Formula& epilogue);
/// A node that differs from `node` only in its formula.
Value withFormula(GraphBuilder& builder, const Node& node, const Formula& formula);
/// Whether `withFormula` would only repeat the node.
bool hasFormula(const Node& node, const Formula& formula);
/// `node`'s epilogue as a map, for when `computed` has the elements that the node would compute.
Value applyEpilogue(GraphBuilder& builder, const Node& node, Value computed);

/// `part` is known by its identity, not its structure.
Expr replacePart(const Expr& root, const Expr& part, const Expr& replacement);
/// The number of operations, a shared one counted once.
int countOperations(const Expr& expr);
/// Roughly the instructions that `part` takes, its operands aside.
int costOf(const Expr& part);
int totalCostOf(const Expr& expr);

}  // namespace ingot::passes
