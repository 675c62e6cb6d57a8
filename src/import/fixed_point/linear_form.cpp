#include "import/fixed_point/linear_form.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "graph/interpreter.h"

namespace ingot::fixed_point {
namespace {

Tensor realOf(double value) { return Tensor::filled({}, Scalar::ofReal(DType::F64, value)); }

Tensor combined(ScalarOp op, const Tensor& a, const Tensor& b) {
  return evaluate(Expr::apply(op, {Expr::argument(0, DType::F64), Expr::argument(1, DType::F64)}), std::array{a, b});
}

/// NaN counts as infinite.
double sizeOfLargest(const Tensor& values) {
  double largest = 0;
  for (const double value : values.reals()) largest = std::isnan(value) ? INFINITY : std::max(largest, std::abs(value));
  return largest;
}

/// clamp(offset + the sum of leaves times their scales, low, high). The constants are float64, and broadcast.
struct LinearForm {
  std::map<int, Tensor> scales;
  Tensor offset = realOf(0);
  double low = -INFINITY;
  double high = INFINITY;

  bool isClipped() const { return !std::isinf(low) || !std::isinf(high); }
};

std::optional<LinearForm> scaledForm(LinearForm x, ScalarOp op, const Tensor& factor) {
  if (x.isClipped()) {
    if (factor.elements() != 1 || !(factor.at(0).real() > 0)) return std::nullopt;
    for (double* limit : {&x.low, &x.high}) *limit = combined(op, realOf(*limit), factor).at(0).real();
  }
  for (auto& [leaf, scale] : x.scales) scale = combined(op, scale, factor);
  x.offset = combined(op, x.offset, factor);
  return x;
}

std::optional<LinearForm> summedForm(LinearForm a, ScalarOp op, const LinearForm& b) {
  if (a.isClipped() || b.isClipped()) return std::nullopt;
  for (const auto& [leaf, scale] : b.scales) {
    Tensor& total = a.scales.try_emplace(leaf, realOf(0)).first->second;
    total = combined(op, total, scale);
  }
  a.offset = combined(op, a.offset, b.offset);
  return a;
}

std::optional<LinearForm> clippedForm(LinearForm x, ScalarOp op, const Tensor& limit) {
  if (limit.elements() != 1 || std::isnan(limit.at(0).real())) return std::nullopt;
  for (double* end : {&x.low, &x.high})
    *end = op == ScalarOp::Min ? std::min(*end, limit.at(0).real()) : std::max(*end, limit.at(0).real());
  return x;
}

std::optional<LinearForm> formOfPart(const Expr& part, std::span<const LinearForm> x, const Trace& trace) {
  using enum ScalarOp;
  if (part.op() == Literal) return LinearForm{.offset = realOf(part.literal().real())};
  if (part.op() == Argument) {
    const Tensor* constant = trace.leaves[part.argumentIndex()].constant();
    return constant ? LinearForm{.offset = constant->converted(DType::F64)}
                    : LinearForm{{{part.argumentIndex(), realOf(1)}}};
  }
  // Narrower integers may wrap, and narrower floats round too coarsely.
  if (sizeOf(part.dtype()) < 4) return std::nullopt;
  if (part.op() == Cast) {
    const DType from = part.operands()[0].dtype();
    const bool keepsValue = isFloat(part.dtype()) || (isInteger(from) && sizeOf(from) < sizeOf(part.dtype()));
    return keepsValue ? std::optional(x[0]) : std::nullopt;
  }
  if (x.size() != 2 || (!isFloat(part.dtype()) && part.op() != Sub)) return std::nullopt;
  if (part.op() == Add || part.op() == Sub) return summedForm(x[0], part.op(), x[1]);
  const size_t constant = x[1].scales.empty() ? 1 : 0;
  if (!x[constant].scales.empty() || x[constant].isClipped()) return std::nullopt;
  if (part.op() == Mul || (part.op() == Div && constant == 1))
    return scaledForm(x[1 - constant], part.op(), x[constant].offset);
  if (part.op() == Min || part.op() == Max) return clippedForm(x[1 - constant], part.op(), x[constant].offset);
  return std::nullopt;
}

std::optional<LinearForm> linearFormOf(const Trace& trace) {
  std::map<const void*, LinearForm> forms;
  for (const Expr& part : partsOf(trace.expr)) {
    std::vector<LinearForm> operands;
    for (const Expr& operand : part.operands()) operands.push_back(forms.at(operand.identity()));
    std::optional<LinearForm> form = formOfPart(part, operands, trace);
    if (!form) return std::nullopt;
    forms.emplace(part.identity(), std::move(*form));
  }
  return forms.at(trace.expr.identity());
}

Value roundedConstant(GraphBuilder& builder, const Tensor& reals) {
  return builder.constant(evaluate(cast(DType::I32, roundEven(Expr::argument(0, DType::F64))), {&reals, 1}));
}

/// Each term is within 1/500 of a step.
Value sumOfBytes(GraphBuilder& builder, const Trace& trace, const LinearForm& form, const QuantizedRange& range) {
  constexpr int places = 16;
  const auto raised = [&](const Tensor& x) {
    return roundedConstant(builder, combined(ScalarOp::Mul, x, realOf(1 << places)));
  };
  GraphBuilder::Values operands{raised(combined(ScalarOp::Add, form.offset, realOf(0.5)))};
  double reach = sizeOfLargest(form.offset) + 1;
  for (const auto& [leaf, scale] : form.scales) {
    operands.insert(operands.end(), {trace.leaves[leaf], raised(scale)});
    reach += UINT8_MAX * sizeOfLargest(scale);
  }
  if (reach >= 1 << (31 - places)) return {};
  return builder.mapAll(operands, [&](std::span<const Expr> x) {
    Expr total = x[0];
    for (size_t i = 1; i < x.size(); i += 2) total = total + cast(DType::I32, x[i]) * x[i + 1];
    return saturate(total >> Expr::invariant(Scalar::ofInteger(DType::I32, places)), range);
  });
}

bool isSumOfProducts(Value x) {
  while (x.node->operands.size() == 1 && !expressionOf(x.node->op)) x = x.node->operands[0];
  return x.node->as<op::Conv>() || x.node->as<op::MatMul>();
}

/// The offset becomes a bias, in the integer's own steps.
Value rescaledInteger(GraphBuilder& builder, Value x, const Tensor& scales, const Tensor& offset,
                      const QuantizedRange& range) {
  // A channel whose scale is 0 has no steps to give an offset in, so only an offset of 0 will do.
  const Expr real = Expr::argument(0, DType::F64);
  const Tensor bias =
      evaluate(select(equal(real, 0), 0, real / Expr::argument(1, DType::F64)), std::array{offset, scales});
  const auto isSound = [](double scale) { return scale >= 0 && scale < 0x1p8; };
  if (sizeOfLargest(bias) > 0x1p30 + 0x1p29 || !std::ranges::all_of(scales.reals(), isSound)) return {};

  const auto partOf = [&](int32_t FixedPointScale::* part) {
    return Tensor::generate({DType::I32, scales.shape()}, [&](int64_t i) {
      return Scalar::ofInteger(DType::I32, toFixedPoint(scales.at(i).real()).*part);
    });
  };
  const Tensor multipliers = partOf(&FixedPointScale::multiplier);
  const Tensor shifts = partOf(&FixedPointScale::shift);
  // As in TFLite's formulas, a layer's scale is an operand, and that of a pool, which may well be above 1, a literal.
  const bool asLiterals = scales.elements() == 1 && !isSumOfProducts(x);
  const auto body = [&](const Expr& whole, const Expr& addend, const Expr& multiplier, const Expr& shift) {
    const Expr sum = cast(DType::I32, whole) + addend;
    return saturate(
        asLiterals ? rescaleOnce(sum, multipliers.at(0), shifts.at(0)) : rescaleOnce(sum, multiplier, shift), range);
  };
  return builder.map(body, x, roundedConstant(builder, bias), builder.constant(multipliers), builder.constant(shifts));
}

}  // namespace

Value quantizeLinearForm(GraphBuilder& builder, const Trace& trace, QuantizedRange range) {
  const std::optional<LinearForm> form = linearFormOf(trace);
  if (!form || form->scales.empty() || sizeOf(range.dtype) > 2) return {};
  const auto stored = [&, whole = range](double steps) {
    const double value = std::nearbyint(steps) + static_cast<double>(whole.zeroPoint);
    return static_cast<int64_t>(std::clamp<double>(value, whole.low, whole.high));
  };
  range = {range.dtype, range.zeroPoint, stored(form->low), stored(form->high), form->low, form->high};

  const auto isByte = [&](const auto& term) { return sizeOf(trace.leaves[term.first].dtype()) == 1; };
  const auto& [leaf, scales] = *form->scales.begin();
  if (std::ranges::all_of(form->scales, isByte))
    return form->scales.size() > 1 && sizeOf(range.dtype) == 1 ? sumOfBytes(builder, trace, *form, range) : Value();
  const Value x = trace.leaves[leaf];
  const bool isOneWord = form->scales.size() == 1 && x.dtype() == DType::I32;
  return isOneWord ? rescaledInteger(builder, x, scales, form->offset, range) : Value();
}

}  // namespace ingot::fixed_point
