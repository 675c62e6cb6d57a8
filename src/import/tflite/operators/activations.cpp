// Activation functions.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "import/tflite/fixed_point.h"
#include "import/tflite/fused_activation.h"
#include "import/tflite/operator_table.h"
#include "import/tflite/tables.h"

namespace ingot::tflite {
namespace {

Value clampBetween(const Operation& op, float low, float high) {
  const Encoding& input = op.encoding(0);
  if (isFloat(input.dtype)) {
    return op.builder.map([&](const Expr& x) { return std::isinf(high) ? max(x, low) : clamp(x, low, high); },
                          op.input(0));
  }
  const QuantizedRange range = rangeBetween(op.outputEncoding(), low, high);
  const float ratio = input.scale() / op.outputEncoding().scale();
  if (ratio == 1 && input.zeroPoint() == range.zeroPoint) {
    return op.builder.map([&](const Expr& x) { return clamp(x, range.low, range.high); }, op.input(0));
  }
  return mapStored(op.builder, op.input(0),
                   [&](const Expr& x) { return saturate(rescale(input.centered(x), toFixedPoint(ratio)), range); });
}

Results relu(Operation& op) { return clampBetween(op, 0, std::numeric_limits<float>::infinity()); }
Results relu6(Operation& op) { return clampBetween(op, 0, 6); }
Results reluZeroToOne(Operation& op) { return clampBetween(op, 0, 1); }
Results reluMinusOneToOne(Operation& op) { return clampBetween(op, -1, 1); }

Results leakyRelu(Operation& op) {
  const float alpha = op.options<schema::LeakyReluOptions>().alpha();
  const Encoding& input = op.encoding(0);
  const Encoding& output = op.outputEncoding();
  if (isFloat(input.dtype))
    return op.builder.map([&](const Expr& x) { return select(x > 0, x, x * alpha); }, op.input(0));
  return mapStored(op.builder, op.input(0), [&](const Expr& stored) {
    const Expr x = input.centered(stored);
    const Expr positive = rescale(x, toFixedPoint(input.scale() / output.scale()));
    const Expr negative = rescale(x, toFixedPoint(input.scale() * std::abs(alpha) / output.scale()));
    return saturate(select(x >= 0, positive, alpha < 0 ? -negative : negative), output.range());
  });
}

Results prelu(Operation& op) {
  const Encoding& input = op.encoding(0);
  const Encoding& slope = op.encoding(1);
  const Encoding& output = op.outputEncoding();
  return op.builder.map(
      [&](const Expr& element, const Expr& alpha) {
        if (isFloat(input.dtype)) return select(element >= 0, element, element * alpha);
        const Expr x = input.centered(element);
        const Expr positive = rescale(x, toFixedPoint(input.scale() / output.scale()));
        const Expr negative =
            rescale(x * slope.centered(alpha), toFixedPoint(input.scale() * slope.scale() / output.scale()));
        return saturate(select(x >= 0, positive, negative), output.range());
      },
      op.input(0), op.input(1));
}

/// The reference works in 16 bits: x times a gate that rises from 0 at x = -3 to 1 at x = 3.
Expr hardSwish8(const Expr& stored, const Encoding& input, const Encoding& output) {
  const auto multiply = [](const Expr& x, FixedPointScale scale) {
    return (x * std::min<int64_t>((int64_t{scale.multiplier} + (1 << 15)) >> 16, INT16_MAX) + (1 << 14)) >> 15;
  };
  const auto shiftLeft = [](const Expr& x, int amount) {
    return clamp(x << std::min(amount, 16), INT16_MIN, INT16_MAX);
  };
  const float fineScale = input.scale() / 128;
  const FixedPointScale toOutput = toFixedPoint(fineScale / output.scale());
  const FixedPointScale toGate = toFixedPoint(fineScale / (3.0F / 32768));
  if (toOutput.shift > 0) invalid("the output's scale is too small for the input's");

  const Expr x = input.centered(stored) * 128;
  const Expr signedGate = toGate.shift > 0 ? shiftLeft(multiply(shiftLeft(x, toGate.shift - 1), toGate), 1)
                                           : roundingShiftRight(multiply(x, toGate), -toGate.shift);
  const Expr gate = (signedGate + (1 << 15)) >> 1;
  return saturate(roundingShiftRight(gate * multiply(x, toOutput) / (1 << 15), -toOutput.shift), output.range());
}

Results hardSwish(Operation& op) {
  if (sizeOf(op.input(0).dtype()) == 1) {
    return mapStored(op.builder, op.input(0),
                     [&](const Expr& x) { return hardSwish8(x, op.encoding(0), op.outputEncoding()); });
  }
  return mapReal(op, [](const Expr& x) { return x * clamp(x + 3, 0, 6) / 6; });
}

/// Brings an int16 input to the table's scale by a 15-bit multiplier, or exactly if its scale is 2^-12 or 2^-11.
Value throughSigmoidTable(const Operation& op, Expr (*function)(const Expr&, int64_t), int largestExactExponent) {
  const Encoding& input = op.encoding(0);
  if (input.zeroPoint() != 0 || op.outputEncoding().zeroPoint() != 0 || op.outputEncoding().exponent() != -15) {
    invalid("int16 needs zero points of 0 and an output scale of 2^-15");
  }
  const std::optional<int> exponent = input.exponent();
  const bool exact = exponent && *exponent >= -12 && *exponent <= largestExactExponent;
  double factor = 3 * (exact ? std::ldexp(1.0, *exponent + 12) : input.scale() * 4096.0);
  int shift = 0;
  for (; !exact && factor <= 32767.0 / 2 && shift <= 30; ++shift) factor *= 2;
  const auto multiplier = static_cast<int64_t>(std::min(factor, 65535.0));
  const int64_t half = (int64_t{1} << shift) / 2;
  return op.builder.map(
      [&](const Expr& x) {
        const Expr scaled = (cast(DType::I32, x) * multiplier + half) >> shift;
        return cast(DType::I16, function(scaled, (32768 * multiplier + half) >> shift));
      },
      op.input(0));
}

Results logistic(Operation& op) {
  if (op.input(0).dtype() == DType::I16) return throughSigmoidTable(op, sigmoidInt16, -12);
  if (isFloat(op.input(0).dtype())) return op.builder.map(sigmoid, op.input(0));
  // Near a tie, the table depends on each of these roundings.
  return mapReal(op, [](const Expr& x) { return 1 / (1 + exp(-x)); });
}

Results hyperbolicTangent(Operation& op) {
  if (op.input(0).dtype() == DType::I16) return throughSigmoidTable(op, tanhInt16, -11);
  return mapReal(op, [](const Expr& x) { return tanh(x); });
}

Results elu(Operation& op) {
  return mapReal(op, [](const Expr& x) { return select(x < 0, exp(x) - 1, x); });
}

Results gelu(Operation& op) {
  using namespace std::numbers;
  if (op.options<schema::GeluOptions>().approximate()) {
    return mapReal(op,
                   [](const Expr& x) { return x * 0.5 * (1 + tanh(sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x))); });
  }
  return mapReal(op, [](const Expr& x) { return x * 0.5 * (1 + erf(x * (1 / sqrt2))); });
}

}  // namespace

OperatorFamily activationOperators() {
  return {"Activations",
          {{"ELU", elu},
           {"GELU", gelu},
           {"HARD_SWISH", hardSwish},
           {"LEAKY_RELU", leakyRelu},
           {"LOGISTIC", logistic},
           {"PRELU", prelu},
           {"RELU", relu},
           {"RELU6", relu6},
           {"RELU_0_TO_1", reluZeroToOne},
           {"RELU_N1_TO_1", reluMinusOneToOne},
           {"TANH", hyperbolicTangent}}};
}

}  // namespace ingot::tflite
