// Functions of one number.
#include <cmath>

#include "import/tflite/fixed_point.h"
#include "import/tflite/operator_table.h"
#include "import/tflite/tables.h"

namespace ingot::tflite {
namespace {

template <ScalarOp Function>
Results real(Operation& op) {
  return mapRealExactly(op, [](const Expr& x) { return Expr::apply(Function, {x}); });
}

/// For a function that plain integers have too.
Value numeric(const Operation& op, const UnaryFunction& function) {
  return op.encoding(0).quantized() ? mapRealExactly(op, function) : op.builder.map(function, op.input(0));
}

Results exponential(Operation& op) {
  return mapReal(op, [](const Expr& x) { return exp(x); });
}

Results negate(Operation& op) {
  const Encoding& input = op.encoding(0);
  const Encoding& output = op.outputEncoding();
  if (!input.quantized() || input.scales != output.scales) return numeric(op, std::negate<Expr>());
  return op.builder.map([&](const Expr& x) { return saturate(-input.centered(x), output.range()); }, op.input(0));
}

Results square(Operation& op) {
  return numeric(op, [](const Expr& x) { return x * x; });
}

Results sign(Operation& op) {
  return numeric(op, [](const Expr& x) { return cast(x.dtype(), x > 0) - cast(x.dtype(), x < 0); });
}

Results absolute(Operation& op) {
  const Encoding& input = op.encoding(0);
  const Encoding& output = op.outputEncoding();
  if (!input.quantized()) return op.builder.map([](const Expr& x) { return abs(x); }, op.input(0));
  return mapStored(op.builder, op.input(0), [&](const Expr& x) {
    return saturate(rescale(abs(input.centered(x)), toFixedPoint(input.scale() / output.scale())), output.range());
  });
}

/// The reference truncates a quantised root.
Results squareRoot(Operation& op) {
  const Encoding& input = op.encoding(0);
  const Encoding& output = op.outputEncoding();
  if (isFloat(input.dtype)) return real<ScalarOp::Sqrt>(op);
  return mapStored(op.builder, op.input(0), [&](const Expr& x) {
    const Expr root = sqrt(cast(DType::F32, input.centered(x)) * input.scale()) / output.scale();
    return saturate(cast(DType::I32, min(root, 65536)), output.range());
  });
}

/// A quantised input that is not positive gives the largest output.
Results reciprocalRoot(Operation& op) {
  const Encoding& input = op.encoding(0);
  const Encoding& output = op.outputEncoding();
  if (isFloat(input.dtype)) return mapReal(op, [](const Expr& x) { return 1 / sqrt(x); });
  if (input.dtype == DType::I16) {
    return mapReal(op, [&](const Expr& x) { return select(x <= 0, INT16_MAX * output.scale(), 1 / sqrt(x)); });
  }
  return mapStored(op.builder, op.input(0), [&](const Expr& stored) {
    constexpr int fractionBits = 20;
    const Expr x = input.centered(stored);
    const ComputedScale root = inverseSquareRoot(x);
    const FixedPointScale scale = toFixedPoint(1.0 / (std::sqrt(input.scale()) * output.scale()));
    const Expr fine = rescaleTwice(Scalar::ofInteger(DType::I32, 1), root.multiplier, root.shift + fractionBits);
    const Expr result = rescale(fine, {scale.multiplier, std::max(scale.shift - fractionBits, -31)});
    return saturate(select(x <= 0, UINT8_MAX, result), output.range());
  });
}

/// A quantised input that is not positive gives the smallest output.
Results logarithm(Operation& op) {
  const Encoding& output = op.outputEncoding();
  if (isFloat(output.dtype)) return real<ScalarOp::Log>(op);
  const float lowest = static_cast<float>(output.range().low - output.zeroPoint()) * output.scale();
  return mapReal(op, [&](const Expr& x) { return select(x <= 0, lowest, log(x)); });
}

}  // namespace

OperatorFamily mathOperators() {
  return {"Functions of one number",
          {{"ABS", absolute},
           {"CEIL", real<ScalarOp::Ceil>},
           {"COS", real<ScalarOp::Cos>},
           {"EXP", exponential},
           {"FLOOR", real<ScalarOp::Floor>},
           {"LOG", logarithm},
           {"NEG", negate},
           {"ROUND", real<ScalarOp::RoundEven>},
           {"RSQRT", reciprocalRoot},
           {"SIGN", sign},
           {"SIN", real<ScalarOp::Sin>},
           {"SQRT", squareRoot},
           {"SQUARE", square}}};
}

}  // namespace ingot::tflite
