#include "optimize/passes/fold_scales.h"

#include <algorithm>
#include <cmath>

#include "graph/tensor_buffer.h"
#include "optimize/delicate.h"
#include "optimize/formula.h"

namespace ingot::passes {
namespace {

using Channels = std::vector<double>;

/// `expr` is x * scale + bias for an argument x, which the formula uses only through it.
struct Affine {
  Expr expr;
  Channels scale;
  Channels bias;
  int steps = 0;
};

std::optional<Channels> perChannel(const Formula& formula, const Expr& part, size_t channels) {
  if (part.op() == ScalarOp::Literal) return Channels(channels, part.literal().real());
  const Tensor* constant = formula.constantAt(part);
  if (!constant || constant->elements() != channels || constant->shape().back() != channels) return std::nullopt;
  return constant->reals();
}

std::optional<Expr> soleUser(const std::vector<Expr>& parts, const Expr& used) {
  std::optional<Expr> user;
  for (const Expr& part : parts) {
    for (const Expr& operand : part.operands()) {
      if (!sameStructure(operand, used)) continue;
      if (user) return std::nullopt;
      user = part;
    }
  }
  return user;
}

std::optional<Affine> extended(Affine affine, const Formula& formula, const Expr& part) {
  const Expr step = part.op() == ScalarOp::Neg ? part.operands()[0] * -1 : part;
  if (step.operands().size() != 2) return std::nullopt;
  const bool onLeft = sameStructure(step.operands()[0], affine.expr);
  const std::optional<Channels> other = perChannel(formula, step.operands()[onLeft ? 1 : 0], affine.scale.size());
  if (!other) return std::nullopt;
  for (size_t i = 0; i < other->size(); ++i) {
    const double c = (*other)[i];
    double factor = 1;
    double addend = 0;
    if (step.op() == ScalarOp::Add) {
      addend = c;
    } else if (step.op() == ScalarOp::Sub) {
      factor = onLeft ? 1 : -1;
      addend = -factor * c;
    } else if (step.op() == ScalarOp::Mul || (step.op() == ScalarOp::Div && onLeft)) {
      factor = step.op() == ScalarOp::Mul ? c : 1 / c;
    } else {
      return std::nullopt;
    }
    affine.scale[i] *= factor;
    affine.bias[i] = affine.bias[i] * factor + addend;
    for (double value : {affine.scale[i], affine.bias[i]}) {
      if (!std::isfinite(Scalar::ofReal(step.dtype(), value).real())) return std::nullopt;
    }
  }
  affine.expr = part;
  ++affine.steps;
  return affine;
}

Affine affineIn(const Formula& formula, const Expr& x, const Shape& shape) {
  const std::vector<Expr> parts = partsOf(formula.expr);
  // Long lines, as of sound, are not channels; they may still share one scale.
  constexpr int64_t mostChannels = 1 << 16;
  const int64_t channels = shape.empty() || shape.back() > mostChannels ? 1 : shape.back();
  Affine affine{x, Channels(channels, 1), Channels(channels, 0)};
  while (const std::optional<Expr> user = soleUser(parts, affine.expr)) {
    std::optional<Affine> longer = extended(affine, formula, *user);
    if (!longer) break;
    affine = std::move(*longer);
  }
  return affine;
}

/// Nothing if a weight would overflow.
std::optional<Tensor> scaledFilter(const Tensor& filter, const Channels& scale) {
  TensorBuffer scaled(filter.type());
  for (int64_t position = 0, count = filter.elements(); position < count;) {
    for (double factor : scale) {
      const Scalar weight = Scalar::ofReal(filter.dtype(), filter.at(position).real() * factor);
      if (!std::isfinite(weight.real())) return std::nullopt;
      weight.store(scaled.address(position++));
    }
  }
  return std::move(scaled).finish();
}

bool allEqual(const Channels& values, double value) { return std::ranges::count(values, value) == std::ssize(values); }

bool isWideFloat(DType dtype) { return dtype == DType::F32 || dtype == DType::F64; }

/// Puts the shortest form of the affine function of `x` in the place of its expression.
void shorten(Rewriter& rewriter, Formula& formula, const Affine& affine, Expr x, int rank) {
  const auto argumentFor = [&](const Channels& values) {
    Shape shape(rank, 1);
    if (rank > 0) shape.back() = std::ssize(values);
    return formula.argumentFor(rewriter.constant(Tensor::ofReals({x.dtype(), shape}, values)));
  };
  if (!allEqual(affine.scale, 1)) x = x * argumentFor(affine.scale);
  if (!allEqual(affine.bias, 0)) x = x + argumentFor(affine.bias);
  formula.expr = replacePart(formula.expr, affine.expr, x);
}

Value foldIntoFilter(Rewriter& rewriter, const Node& node) {
  const Product& product = productOf(node);
  if (!isWideFloat(product.accumulator)) return {};
  Formula formula = Formula::of(node);
  const Expr sum = Expr::argument(0, product.accumulator);
  Affine affine = affineIn(formula, sum, node.results[0].shape);
  if (affine.steps == 0) return {};

  Values factors = ownOperands(node);
  const bool mayChange = factors[1].constant() && factors[1].dtype() == sum.dtype() && product.filterZero == 0 &&
                         !rewriter.isShared(factors[1]);
  if (mayChange && !allEqual(affine.scale, 1)) {
    if (const std::optional<Tensor> filter = scaledFilter(*factors[1].constant(), affine.scale)) {
      factors[1] = rewriter.constant(*filter);
      std::ranges::fill(affine.scale, 1);
    }
  }
  shorten(rewriter, formula, affine, sum, node.results[0].rank());
  return addWithEpilogue(rewriter, node.op, factors, formula);
}

/// For the other nodes, whose arguments have no filter to take the scale.
Value foldInFormula(Rewriter& rewriter, const Node& node, bool delicateResult) {
  Formula formula = Formula::of(node);
  const Expr before = formula.expr;
  for (const Expr& x : partsOf(before)) {
    if (x.op() != ScalarOp::Argument || !isWideFloat(x.dtype()) || formula.constantAt(x)) continue;
    const Affine affine = affineIn(formula, x, node.results[0].shape);
    const int needed = (allEqual(affine.scale, 1) ? 0 : 1) + (allEqual(affine.bias, 0) ? 0 : 1);
    if (needed >= affine.steps || delicateParts(formula.expr, delicateResult).contains(affine.expr.identity()))
      continue;
    shorten(rewriter, formula, affine, x, node.results[0].rank());
  }
  return formula.expr.identity() == before.identity() ? Value() : withFormula(rewriter, node, formula);
}

}  // namespace

Graph foldScales(const Graph& graph) {
  const std::vector<bool> delicate = delicateNodes(graph);
  return rewrite(graph, [&](Rewriter& rewriter, const Node& node) -> Replacement {
    if (node.as<op::Conv>() || node.as<op::MatMul>()) return foldIntoFilter(rewriter, node);
    return expressionOf(node.op) ? foldInFormula(rewriter, node, delicate[rewriter.original().id]) : Value();
  });
}

}  // namespace ingot::passes
