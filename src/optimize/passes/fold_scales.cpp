#include "optimize/passes/fold_scales.h"

#include <algorithm>
#include <cmath>

#include "graph/tensor_buffer.h"
#include "optimize/formula.h"

namespace ingot::passes {
namespace {

using Channels = std::vector<double>;

/// `expr` is acc * scale + bias, and the epilogue uses acc only through it.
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

std::optional<Affine> extended(Affine affine, const Formula& formula, const Expr& step) {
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
  affine.expr = step;
  ++affine.steps;
  return affine;
}

Affine affineStart(const Formula& formula, DType accumulator, int64_t channels) {
  const std::vector<Expr> parts = partsOf(formula.expr);
  Affine affine{Expr::argument(0, accumulator), Channels(channels, 1), Channels(channels, 0)};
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

Replacement foldScale(Rewriter& rewriter, const Node& node) {
  if (!node.as<op::Conv>() && !node.as<op::MatMul>()) return {};
  const Product& product = productOf(node);
  const DType dtype = product.accumulator;
  if (dtype != DType::F32 && dtype != DType::F64) return {};
  Formula formula = Formula::of(node);
  Shape shape(node.results[0].rank(), 1);
  shape.back() = node.results[0].shape.back();
  const Affine affine = affineStart(formula, dtype, shape.back());
  if (affine.steps == 0) return {};

  const auto argumentFor = [&](const Channels& values) {
    return formula.argumentFor(rewriter.constant(Tensor::ofReals({dtype, shape}, values)));
  };
  Values factors = ownOperands(node);
  Expr start = Expr::argument(0, dtype);
  if (!allEqual(affine.scale, 1)) {
    const bool mayChange = factors[1].constant() && factors[1].dtype() == dtype && product.filterZero == 0 &&
                           !rewriter.isShared(factors[1]);
    if (const std::optional<Tensor> filter =
            mayChange ? scaledFilter(*factors[1].constant(), affine.scale) : std::nullopt) {
      factors[1] = rewriter.constant(*filter);
    } else {
      start = start * argumentFor(affine.scale);
    }
  }
  if (!allEqual(affine.bias, 0)) start = start + argumentFor(affine.bias);
  formula.expr = replacePart(formula.expr, affine.expr, start);
  return addWithEpilogue(rewriter, node.op, factors, formula);
}

}  // namespace

Graph foldScales(const Graph& graph) { return rewrite(graph, foldScale); }

}  // namespace ingot::passes
