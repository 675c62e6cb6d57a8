#include "quantize/write/sum_form.h"

#include <cmath>

#include "graph/interpreter.h"
#include "optimize/algebra.h"
#include "optimize/formula.h"
#include "quantize/layers.h"
#include "quantize/masks.h"

namespace ingot::quantizer {
namespace {

std::optional<Expr> onlyUserOf(const Expr& used, const Expr& root) {
  std::optional<Expr> user;
  for (const Expr& part : partsOf(root)) {
    const auto uses = std::ranges::count(part.operands(), used.identity(), &Expr::identity);
    if (uses > 1 || (uses == 1 && user)) return std::nullopt;
    if (uses == 1) user = part;
  }
  return user;
}

/// Nothing for a mask, which must not make the weights coarser.
std::optional<PerChannel> ordinaryConstant(const passes::Formula& formula, const Expr& part) {
  const Tensor* constant = formula.constantAt(part);
  if (part.op() != ScalarOp::Literal && (!constant || constant->elements() != constant->shape().back()))
    return std::nullopt;
  PerChannel values{constant ? constant->reals() : std::vector{part.literal().real()}};
  const bool isOrdinary = std::ranges::all_of(values.values, [](double value) { return std::abs(value) < leastMask; });
  return isOrdinary ? std::optional(values) : std::nullopt;
}

/// The limits, if `root` is `inner` under nothing but minima and maxima with literals.
std::optional<ValueRange> limitsAround(const Expr& inner, const Expr& root) {
  if (root.identity() == inner.identity()) return ValueRange{-INFINITY, INFINITY};
  if (root.op() != ScalarOp::Min && root.op() != ScalarOp::Max) return std::nullopt;
  const int literal = root.operands()[0].op() == ScalarOp::Literal ? 0 : 1;
  const std::optional<ValueRange> limits = limitsAround(inner, root.operands()[1 - literal]);
  if (!limits || root.operands()[literal].op() != ScalarOp::Literal) return std::nullopt;
  const double limit = root.operands()[literal].literal().real();
  if (root.op() == ScalarOp::Min) return ValueRange{std::min(limits->low, limit), std::min(limits->high, limit)};
  return ValueRange{std::max(limits->low, limit), std::max(limits->high, limit)};
}

bool isFunctionOfSum(const Expr& formula) {
  return formula.dtype() == DType::F32 && std::ranges::all_of(partsOf(formula), [](const Expr& part) {
           return part.op() != ScalarOp::Argument || (part.argumentIndex() == 0 && part.dtype() == DType::F32);
         });
}

/// Models spell a function in many ways, so it is known by its values, from -3000 to 3000.
bool isSameFunction(const Expr& a, const Expr& b) {
  const Tensor points = Tensor::generate(
      {DType::F32, {512}}, [](int64_t i) { return Scalar::ofReal(DType::F32, 2 * std::sinh((i - 256) / 32.0)); });
  const Expr miss = abs(a - b) / (abs(Expr::argument(0, DType::F32)) + 1);
  return std::ranges::all_of(evaluate(miss, {&points, 1}).reals(), [](double share) { return share < 1e-5; });
}

bool needsTable(const Expr& formula) {
  return std::ranges::any_of(partsOf(formula), [](const Expr& part) { return part.op() >= ScalarOp::Floor; });
}

}  // namespace

SumForm::SumForm(const Node& product) : rest(passes::simplify(*epilogueOf(product.op))) {
  const passes::Formula formula = passes::Formula::of(product);
  const int64_t channels = product.results[0].shape.back();
  const std::vector<Expr> parts = partsOf(rest);
  const auto sum = std::ranges::find_if(
      parts, [](const Expr& part) { return part.op() == ScalarOp::Argument && part.argumentIndex() == 0; });
  if (sum == parts.end()) return;

  Expr head = *sum;
  std::vector<Expr> terms;
  while (const std::optional<Expr> user = onlyUserOf(head, rest)) {
    if (user->operands().size() != 2) break;
    const bool isLeft = user->operands()[0].identity() == head.identity();
    const Expr& other = user->operands()[isLeft ? 1 : 0];
    const std::optional<PerChannel> constant = ordinaryConstant(formula, other);
    if (constant && (user->op() == ScalarOp::Add || (user->op() == ScalarOp::Sub && isLeft))) {
      const double sign = user->op() == ScalarOp::Add ? 1 : -1;
      biases = PerChannel::generate(channels, [&](int64_t c) { return biases[c] + sign * (*constant)[c]; });
    } else if (constant && user->op() == ScalarOp::Mul && terms.empty() &&
               std::ranges::count(constant->values, 0) == 0) {
      for (PerChannel* scaled : {&factors, &biases})
        *scaled = PerChannel::generate(channels, [&](int64_t c) { return (*scaled)[c] * (*constant)[c]; });
    } else if (user->op() == ScalarOp::Add) {
      terms.push_back(other);
    } else {
      break;
    }
    head = *user;
  }

  limits = limitsAround(head, rest);
  Expr total = *sum;
  for (const Expr& term : terms) {
    total = total + term;
    if (term.op() != ScalarOp::Argument || formula.constantAt(term)) limits.reset();
    if (limits) residuals.push_back(term.argumentIndex() + 1);
  }
  rest = passes::replacePart(rest, head, total);
}

bool SumForm::isArithmeticOfSum() const { return isFunctionOfSum(rest) && !needsTable(rest); }

bool SumForm::isSmoothRelu() const {
  const Expr x = Expr::argument(0, DType::F32);
  return isFunctionOfSum(rest) && needsTable(rest) && isSameFunction(rest - substitute(rest, std::array{-x}), x);
}

bool SumForm::isHardSwish() const {
  const Expr x = Expr::argument(0, DType::F32);
  return isArithmeticOfSum() && isSameFunction(rest, x * clamp(x + 3, 0, 6) / 6);
}

}  // namespace ingot::quantizer
