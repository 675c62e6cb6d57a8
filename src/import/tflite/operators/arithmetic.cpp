// Functions of two or more numbers.
#include <algorithm>
#include <optional>

#include "import/tflite/common_scale.h"
#include "import/tflite/fixed_point.h"
#include "import/tflite/fused_activation.h"
#include "import/tflite/operator_table.h"

namespace ingot::tflite {
namespace {

using BinaryFunction = std::function<Expr(const Expr&, const Expr&)>;

Value combine(const Operation& op, const BinaryFunction& function) {
  if (op.input(0).dtype() != op.input(1).dtype()) {
    invalid("the operands {} and {} differ in type", toString(op.input(0).type()), toString(op.input(1).type()));
  }
  return op.builder.map(function, op.input(0), op.input(1));
}

/// For floats and plain integers.
Value combinePlain(const Operation& op, const BinaryFunction& function, Activation activation = Activation::None) {
  if (op.encoding(0).quantized()) unsupported("quantised operands are not supported");
  return combine(op, [&](const Expr& a, const Expr& b) { return activate(function(a, b), activation); });
}

/// int16 operands whose scales are powers of two, and no larger than the output's, are only shifted.
Value sumByShifting(const Operation& op, const BinaryFunction& sum, const QuantizedRange& range) {
  const std::optional<int> first = op.encoding(0).exponent();
  const std::optional<int> second = op.encoding(1).exponent();
  const std::optional<int> output = op.outputEncoding().exponent();
  if (range.dtype != DType::I16 || !first || !second || !output || std::max(*first, *second) != *output) return {};
  const auto term = [&](const Expr& x, int input, int exponent) {
    return roundingShiftRight(op.encoding(input).centered(x), std::min(*output - exponent, 31));
  };
  return combine(
      op, [&](const Expr& a, const Expr& b) { return saturate(sum(term(a, 0, *first), term(b, 1, *second)), range); });
}

template <typename Options>
Value addOrSubtract(const Operation& op, const BinaryFunction& sum) {
  const auto& options = op.options<Options>();
  if (!op.encoding(0).quantized()) return combinePlain(op, sum, options.activation());
  const QuantizedRange range = activatedRange(op.outputEncoding(), options.activation());
  if (op.stored().options() && options.powerOfTwoScales()) {
    if (const Value shifted = sumByShifting(op, sum, range)) return shifted;
  }
  const CommonScale common(op, 2);
  return combine(op, [&](const Expr& a, const Expr& b) {
    return common.toOutput(sum(common.term(a, 0), common.term(b, 1)), range);
  });
}

Results add(Operation& op) { return addOrSubtract<schema::AddOptions>(op, std::plus<Expr>()); }
Results subtract(Operation& op) { return addOrSubtract<schema::SubOptions>(op, std::minus<Expr>()); }

Results addAll(Operation& op) {
  std::optional<CommonScale> common;
  if (op.encoding(0).quantized()) common.emplace(op, op.inputCount());
  Value sum;
  for (int i = 0; i < op.inputCount(); ++i) {
    const Value term = op.builder.map(
        [&](const Expr& x) { return common ? cast(common->accumulator(op.inputCount()), common->term(x, i)) : x; },
        op.input(i));
    sum = sum ? op.builder.map(std::plus<Expr>(), sum, term) : term;
  }
  return op.builder.map([&](const Expr& x) { return common ? common->toOutput(x, op.outputEncoding().range()) : x; },
                        sum);
}

Results squaredDifference(Operation& op) {
  const auto squared = [](const Expr& x) { return x * x; };
  if (!op.encoding(0).quantized()) return combine(op, [&](const Expr& a, const Expr& b) { return squared(a - b); });
  const CommonScale common(op, 2, sizeOf(op.encoding(0).dtype) == 1 ? 7 : 0);
  const FixedPointScale scale = toFixedPoint(common.scale() * common.scale() / op.outputEncoding().scale());
  return combine(op, [&](const Expr& a, const Expr& b) {
    return saturate(rescale(squared(common.term(a, 0) - common.term(b, 1)), scale), op.outputEncoding().range());
  });
}

Results multiply(Operation& op) {
  const Activation activation = op.options<schema::MulOptions>().activation();
  const Encoding& left = op.encoding(0);
  const Encoding& right = op.encoding(1);
  if (!left.quantized()) return combinePlain(op, std::multiplies<Expr>(), activation);
  const float ratio = left.scale() * right.scale() / op.outputEncoding().scale();
  // From Q15 to Q7, the reference rounds the product to Q15 first.
  const bool narrows = left.dtype == DType::I16 && sizeOf(op.outputEncoding().dtype) == 1 && ratio == 0x1p-23F;
  const FixedPointScale scale = narrows ? FixedPointScale{1 << 16, -8} : toFixedPoint(ratio);
  return combine(op, [&](const Expr& a, const Expr& b) {
    return saturate(rescale(left.centered(a) * right.centered(b), scale),
                    activatedRange(op.outputEncoding(), activation));
  });
}

/// A quantised dividend is shifted as far left as it goes, and multiplied by the divisor's reciprocal.
Results divide(Operation& op) {
  const Activation activation = op.options<schema::DivOptions>().activation();
  const Encoding& left = op.encoding(0);
  const Encoding& right = op.encoding(1);
  if (!left.quantized()) return combinePlain(op, std::divides<Expr>(), activation);
  const FixedPointScale scale = toFixedPoint(left.scale() / (right.scale() * op.outputEncoding().scale()));
  return combine(op, [&](const Expr& a, const Expr& b) {
    const Expr divisor = right.centered(b);
    const Expr dividend = select(divisor < 0, -left.centered(a), left.centered(a));
    const ComputedScale inverse = reciprocal(abs(divisor), 31);
    const Expr headroom = countLeadingZeros(select(dividend < 0, -2 * dividend - 1, dividend * 2));
    const Expr quotient = mulHigh(dividend << headroom, inverse.multiplier);
    return saturate(
        rescaleFar(quotient, Scalar::ofInteger(DType::I32, scale.multiplier), scale.shift + inverse.shift - headroom),
        activatedRange(op.outputEncoding(), activation));
  });
}

/// Whether truncating division rounds a / b up.
Expr roundsUp(const Expr& remainder, const Expr& b) { return ~equal(remainder, 0) & ((remainder < 0) ^ (b < 0)); }

Results floorDivide(Operation& op) {
  return combine(op, [](const Expr& a, const Expr& b) {
    return isFloat(a.dtype()) ? floor(a / b) : a / b - cast(a.dtype(), roundsUp(a % b, b));
  });
}

Results floorModulo(Operation& op) {
  return combine(op, [](const Expr& a, const Expr& b) {
    const Expr remainder = a % b;
    return select(roundsUp(remainder, b), remainder + b, remainder);
  });
}

Results power(Operation& op) {
  return combinePlain(op, [](const Expr& base, const Expr& exponent) {
    if (isFloat(base.dtype())) return pow(base, exponent);
    Expr result = Scalar::ofInteger(base.dtype(), 1);
    Expr square = base;
    for (int bit = 0; bit < 8 * sizeOf(base.dtype()) - 1; ++bit) {
      result = select(equal((exponent >> bit) & 1, 0), result, result * square);
      square = square * square;
    }
    return result;
  });
}

Results shiftRight(Operation& op) {
  return combine(op,
                 [](const Expr& x, const Expr& amount) { return x >> clamp(amount, 0, 8 * sizeOf(x.dtype()) - 1); });
}

/// Quantised operands share one scale with the output.
template <ScalarOp Function>
Results direct(Operation& op) {
  return combine(op, [](const Expr& a, const Expr& b) { return Expr::apply(Function, {a, b}); });
}

}  // namespace

OperatorFamily arithmeticOperators() {
  return {"Arithmetic",
          {{"ADD", add},
           {"ADD_N", addAll},
           {"ATAN2", direct<ScalarOp::Atan2>},
           {"BITWISE_XOR", direct<ScalarOp::Xor>},
           {"DIV", divide},
           {"FLOOR_DIV", floorDivide},
           {"FLOOR_MOD", floorModulo},
           {"MAXIMUM", direct<ScalarOp::Max>},
           {"MINIMUM", direct<ScalarOp::Min>},
           {"MUL", multiply},
           {"POW", power, "Not quantised."},
           {"RIGHT_SHIFT", shiftRight},
           {"SQUARED_DIFFERENCE", squaredDifference},
           {"SUB", subtract}}};
}

}  // namespace ingot::tflite
