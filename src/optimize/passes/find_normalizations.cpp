#include "optimize/passes/find_normalizations.h"

#include <cmath>

#include "optimize/reshaping.h"

namespace ingot::passes {
namespace {

/// A map that is just one operation on two arguments, seen through any reshape.
struct Binary {
  Value left;
  Value right;
  Shape shape;
};

std::optional<Binary> asBinary(Value value, ScalarOp op) {
  value = skipReshape(value);
  const auto* map = madeBy<op::Map>(value);
  if (!map || map->body.op() != op) return std::nullopt;
  Values operands;
  for (const Expr& operand : map->body.operands()) {
    if (operand.op() != ScalarOp::Argument) return std::nullopt;
    operands.push_back(value.node->operands[operand.argumentIndex()]);
  }
  return Binary{operands[0], operands[1], value.shape()};
}

/// A tensor as [outer, length, inner], summed along the middle axis.
struct Lines {
  Shape shape;
  const Node* reduce;
};

/// The sum that `operand` is, if broadcasting it to `shape` gives each element its own line's sum.
std::optional<Lines> asLineSum(Value operand, const Shape& shape) {
  const Value sum = skipReshape(operand);
  const auto* reduce = madeBy<op::Reduce>(sum);
  if (!reduce || reduce->combiner != Combiner::Add || reduce->axes.empty()) return std::nullopt;
  const TensorType& summed = sourceOf(sum).type();
  if (summed.dtype != sum.dtype() || reduce->accumulator != sum.dtype() || summed.elements() != elementCount(shape) ||
      carryOperand(operand.shape(), shape, summed.shape) != sum.shape()) {
    return std::nullopt;
  }
  Shape lines{1, 1, 1};
  for (int axis = 0; axis < sum.rank(); ++axis) {
    const int role = (axis >= reduce->axes.front() ? 1 : 0) + (axis > reduce->axes.back() ? 1 : 0);
    if (role == 1 && sum.shape()[axis] != 1) return std::nullopt;
    lines[role] *= summed.shape[axis];
  }
  return Lines{lines, sum.node};
}

std::optional<double> rightLiteral(const Expr& expr, ScalarOp op) {
  if (expr.op() != op || expr.operands()[1].op() != ScalarOp::Literal) return std::nullopt;
  return expr.operands()[1].literal().real();
}

bool isMean(const Expr& expr, int64_t length) {
  const std::optional<double> divisor = rightLiteral(expr, ScalarOp::Div);
  const double factor = divisor ? 1 / *divisor : rightLiteral(expr, ScalarOp::Mul).value_or(0);
  const double precision = expr.dtype() == DType::F64 ? 0x1p-52 : 0x1p-23;
  return std::fabs(factor * static_cast<double>(length) - 1) <= precision &&
         sameStructure(expr.operands()[0], Expr::argument(0, expr.dtype()));
}

/// The epsilon of sqrt(mean + epsilon), or of its reciprocal if `inverse`.
std::optional<double> epsilonOf(Expr expr, int64_t length, bool inverse) {
  if (inverse) {
    if (expr.op() != ScalarOp::Div || !sameStructure(expr.operands()[0], cast(expr.dtype(), 1))) return std::nullopt;
    expr = Expr(expr.operands()[1]);
  }
  if (expr.op() != ScalarOp::Sqrt) return std::nullopt;
  const Expr& radicand = expr.operands()[0];
  const std::optional<double> epsilon = rightLiteral(radicand, ScalarOp::Add);
  return isMean(epsilon ? radicand.operands()[0] : radicand, length) ? std::optional(epsilon.value_or(0))
                                                                     : std::nullopt;
}

/// The x of which `deviation` is x - mean(x); null if it is not.
Value beforeCentering(Rewriter& rewriter, Value deviation, const Shape& lines) {
  const std::optional<Binary> difference = asBinary(deviation, ScalarOp::Sub);
  const std::optional<Lines> mean = difference ? asLineSum(difference->right, difference->shape) : std::nullopt;
  if (!mean || mean->shape != lines || skipReshape(mean->reduce->operands[0]) != skipReshape(difference->left) ||
      !isMean(*epilogueOf(mean->reduce->op), lines[1])) {
    return {};
  }
  rewriter.absorb(*skipReshape(deviation).node);
  rewriter.absorb(*mean->reduce);
  return difference->left;
}

Value asNormalization(Rewriter& rewriter, const Binary& scaled, bool inverse) {
  const std::optional<Lines> lines = asLineSum(scaled.right, scaled.shape);
  if (!lines) return {};
  const Value squares = lines->reduce->operands[0];
  const std::optional<Binary> square = asBinary(squares, ScalarOp::Mul);
  const std::optional<double> epsilon = epsilonOf(*epilogueOf(lines->reduce->op), lines->shape[1], inverse);
  if (!epsilon || !square || square->left != square->right || skipReshape(square->left) != skipReshape(scaled.left))
    return {};
  rewriter.absorb(*lines->reduce);
  rewriter.absorb(*skipReshape(squares).node);
  const Value uncentered = beforeCentering(rewriter, scaled.left, lines->shape);

  const Dims& axes = lines->reduce->as<op::Reduce>()->axes;
  const Value x =
      reshapeOnce(rewriter, uncentered ? uncentered : scaled.left, axes.size() == 1 ? squares.shape() : lines->shape);
  const int axis = axes.size() == 1 ? static_cast<int>(axes[0]) : 1;
  return rewriter.reshape(rewriter.normalize(x, axis, *epsilon, static_cast<bool>(uncentered)), scaled.shape);
}

Replacement findNormalization(Rewriter& rewriter, const Node& node) {
  if (!node.as<op::Map>() || !isFloat(node.results[0].dtype)) return {};
  if (const std::optional<Binary> quotient = asBinary(node.result(), ScalarOp::Div))
    return asNormalization(rewriter, *quotient, false);
  std::optional<Binary> product = asBinary(node.result(), ScalarOp::Mul);
  if (product && product->left.shape() != product->shape) std::swap(product->left, product->right);
  return product ? asNormalization(rewriter, *product, true) : Value();
}

}  // namespace

Graph findNormalizations(const Graph& graph) { return rewrite(graph, findNormalization); }

}  // namespace ingot::passes
