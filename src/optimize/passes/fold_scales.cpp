#include "optimize/passes/fold_scales.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/interpreter.h"
#include "graph/tensor_buffer.h"
#include "optimize/digits.h"
#include "optimize/formula.h"
#include "optimize/last_places.h"

namespace ingot::passes {
namespace {

using Channels = std::vector<double>;

/// `expr` is acc * scale + bias for the sum acc, which the formula uses only through it.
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

/// Whether their sum keeps most digits of both, and is not just what is left of their last ones.
bool addWell(double a, double b) {
  constexpr double widestRatio = 1 << 10;
  const auto [least, most] = std::minmax({std::fabs(a), std::fabs(b), std::fabs(a + b)});
  return most <= least * widestRatio;
}

std::optional<Affine> extended(Affine affine, const Formula& formula, const Expr& part, bool mayRound) {
  using enum ScalarOp;
  const Expr step = part.op() == Neg ? part.operands()[0] * -1 : part;
  if (step.operands().size() != 2) return std::nullopt;
  const bool onLeft = sameStructure(step.operands()[0], affine.expr);
  const bool shifts = step.op() == Add || step.op() == Sub;
  if (!shifts && step.op() != Mul && (step.op() != Div || !onLeft)) return std::nullopt;
  const std::optional<Channels> other = perChannel(formula, step.operands()[onLeft ? 1 : 0], affine.scale.size());
  if (!other) return std::nullopt;

  for (size_t i = 0; i < other->size(); ++i) {
    const double c = (*other)[i];
    double& scale = affine.scale[i];
    double& bias = affine.bias[i];
    if (shifts) {
      const bool merges = bias != 0 && c != 0;
      if (merges && !(mayRound && addWell(bias, step.op() == Add ? c : -c))) return std::nullopt;
      if (step.op() == Sub && !onLeft) scale = -scale;
    } else {
      if (!mayRound && !isPowerOfTwo(c)) return std::nullopt;
      scale = step.op() == Mul ? scale * c : scale / c;
    }
    // Rounded as written, so that a sum of 0 gives just what it gave.
    std::array operands{Scalar::ofReal(step.dtype(), bias), Scalar::ofReal(step.dtype(), c)};
    if (!onLeft) std::swap(operands[0], operands[1]);
    bias = evaluate(step.op(), operands).real();
    if (!std::isfinite(bias) || (scale != 0 && !isNormal(step.dtype(), scale))) return std::nullopt;
  }
  affine.expr = part;
  ++affine.steps;
  return affine;
}

Affine affineIn(const Formula& formula, const Expr& sum, const Shape& shape, bool mayRound) {
  const std::vector<Expr> parts = partsOf(formula.expr);
  // Long lines, as of sound, are not channels; they may still share one scale.
  constexpr int64_t mostChannels = 1 << 16;
  const int64_t channels = shape.back() > mostChannels ? 1 : shape.back();
  Affine affine{sum, Channels(channels, 1), Channels(channels, 0)};
  while (const std::optional<Expr> user = soleUser(parts, affine.expr)) {
    std::optional<Affine> longer = extended(affine, formula, *user, mayRound);
    if (!longer) break;
    affine = std::move(*longer);
  }
  return affine;
}

/// Nothing if a weight would overflow or underflow.
std::optional<Tensor> scaledFilter(const Tensor& filter, const Channels& scale) {
  TensorBuffer scaled(filter.type());
  for (int64_t position = 0, count = filter.elements(); position < count;) {
    for (double factor : scale) {
      const double weight = filter.at(position).real();
      const bool keepsDigits = isNormal(filter.dtype(), weight * factor) || std::fabs(factor) == 1;
      if (!keepsDigits && weight != 0 && factor != 0) return std::nullopt;
      Scalar::ofReal(filter.dtype(), weight * factor).store(scaled.address(position++));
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
    shape.back() = std::ssize(values);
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
  Affine affine = affineIn(formula, sum, node.results[0].shape, roundsAnyway(node));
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

}  // namespace

Graph foldScales(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) {
    return node.as<op::Conv>() || node.as<op::MatMul>() ? foldIntoFilter(rewriter, node) : Value();
  });
}

}  // namespace ingot::passes
