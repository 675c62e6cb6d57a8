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

/// For a part of the body of the map that gives `value`.
std::optional<Binary> asBinary(Value value, const Expr& part, ScalarOp op) {
  if (part.op() != op) return std::nullopt;
  Values operands;
  for (const Expr& operand : part.operands()) {
    if (operand.op() != ScalarOp::Argument) return std::nullopt;
    operands.push_back(value.node->operands[operand.argumentIndex()]);
  }
  return Binary{operands[0], operands[1], value.shape()};
}

std::optional<Binary> asBinary(Value value, ScalarOp op) {
  value = skipReshape(value);
  const auto* map = madeBy<op::Map>(value);
  return map ? asBinary(value, map->body, op) : std::nullopt;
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

bool isMeanOf(Value mean, Value x, const Shape& shape, const Shape& lines) {
  const std::optional<Lines> sum = asLineSum(mean, shape);
  return sum && sum->shape == lines && skipReshape(sum->reduce->operands[0]) == skipReshape(x) &&
         isMean(*epilogueOf(sum->reduce->op), lines[1]);
}

/// The x of which `deviation` is x - mean(x); null if it is not.
Value beforeCentering(Rewriter& rewriter, Value deviation, const Shape& lines) {
  const std::optional<Binary> difference = asBinary(deviation, ScalarOp::Sub);
  if (!difference || !isMeanOf(difference->right, difference->left, difference->shape, lines)) return {};
  rewriter.absorb(*skipReshape(deviation).node);
  rewriter.absorb(*skipReshape(difference->right).node);
  return difference->left;
}

Value normalizeLines(Rewriter& rewriter, Value x, const Lines& lines, double epsilon, bool centered) {
  const Dims& axes = lines.reduce->as<op::Reduce>()->axes;
  x = reshapeOnce(rewriter, x, axes.size() == 1 ? lines.reduce->operands[0].shape() : lines.shape);
  return rewriter.normalize(x, axes.size() == 1 ? static_cast<int>(axes[0]) : 1, epsilon, centered);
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
  const Value x = uncentered ? uncentered : scaled.left;
  return rewriter.reshape(normalizeLines(rewriter, x, *lines, *epsilon, static_cast<bool>(uncentered)), scaled.shape);
}

/// Both orders of a sum's or a product's operands; none if `value` is something else.
std::vector<Binary> commutations(Value value, ScalarOp op) {
  const std::optional<Binary> binary = asBinary(value, op);
  if (!binary || binary->shape != value.shape()) return {};
  return {*binary, {binary->right, binary->left, binary->shape}};
}

/// The operands of (a - b) * (a - b), which may be one map or two.
std::optional<Binary> asSquaredDifference(Value value) {
  value = skipReshape(value);
  const auto* map = madeBy<op::Map>(value);
  if (!map || map->body.op() != ScalarOp::Mul || !sameStructure(map->body.operands()[0], map->body.operands()[1]))
    return std::nullopt;
  const Expr& root = map->body.operands()[0];
  return root.op() == ScalarOp::Argument ? asBinary(value.node->operands[root.argumentIndex()], ScalarOp::Sub)
                                         : asBinary(value, root, ScalarOp::Sub);
}

/// (x - mean) * inverse as a normalisation; null unless those are x's own mean and inverse deviation.
Value fromMoments(Rewriter& rewriter, Value x, Value mean, Value inverse) {
  const std::optional<Lines> lines = asLineSum(inverse, x.shape());
  if (!lines || !isMeanOf(mean, x, x.shape(), lines->shape)) return {};
  const std::optional<double> epsilon = epsilonOf(*epilogueOf(lines->reduce->op), lines->shape[1], true);
  const std::optional<Binary> difference = asSquaredDifference(lines->reduce->operands[0]);
  if (!epsilon || !difference || skipReshape(difference->left) != skipReshape(x) ||
      !isMeanOf(difference->right, x, difference->shape, lines->shape)) {
    return {};
  }
  rewriter.absorb(*lines->reduce);
  rewriter.absorb(*skipReshape(mean).node);
  return rewriter.reshape(normalizeLines(rewriter, x, *lines, *epsilon, true), x.shape());
}

/// x * k - mean * k, given the two products, where k is the inverse deviation, perhaps times a scale.
Value asScaledNormalization(Rewriter& rewriter, const Binary& scaled, const Binary& scaledMean) {
  if (scaled.right != scaledMean.right) return {};
  if (const Value normal = fromMoments(rewriter, scaled.left, scaledMean.left, scaled.right)) return normal;
  for (const Binary& factor : commutations(scaled.right, ScalarOp::Mul)) {
    if (const Value normal = fromMoments(rewriter, scaled.left, scaledMean.left, factor.left)) {
      return rewriter.map(std::multiplies(), normal, factor.right);
    }
  }
  return {};
}

/// x * k + (shift - mean * k)
Value asDistributedNormalization(Rewriter& rewriter, const Binary& sum) {
  const std::optional<Binary> offset = asBinary(sum.right, ScalarOp::Sub);
  if (!offset || offset->shape != sum.right.shape()) return {};
  for (const Binary& scaled : commutations(sum.left, ScalarOp::Mul)) {
    for (const Binary& scaledMean : commutations(offset->right, ScalarOp::Mul)) {
      if (const Value y = asScaledNormalization(rewriter, scaled, scaledMean))
        return rewriter.map(std::plus(), y, offset->left);
    }
  }
  return {};
}

Replacement findNormalization(Rewriter& rewriter, const Node& node) {
  if (!node.as<op::Map>() || !isFloat(node.results[0].dtype)) return {};
  for (const Binary& sum : commutations(node.result(), ScalarOp::Add)) {
    if (const Value y = asDistributedNormalization(rewriter, sum)) return rewriter.broadcast(y, sum.shape);
  }
  if (const std::optional<Binary> quotient = asBinary(node.result(), ScalarOp::Div))
    return asNormalization(rewriter, *quotient, false);
  std::optional<Binary> product = asBinary(node.result(), ScalarOp::Mul);
  if (product && product->left.shape() != product->shape) std::swap(product->left, product->right);
  return product ? asNormalization(rewriter, *product, true) : Value();
}

}  // namespace

Graph findNormalizations(const Graph& graph) { return rewrite(graph, findNormalization); }

}  // namespace ingot::passes
