#include "import/onnx/quantized.h"

#include <algorithm>
#include <cmath>

#include "import/axes.h"
#include "import/integer_sums.h"
#include "import/onnx/precision.h"
#include "import/quantization.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot::onnx {
namespace {

void checkParameters(GraphBuilder& builder, Value scale, Value zero, bool divides) {
  if (!isFloat(scale.dtype())) unsupported("a scale of type {} is not supported", nameOf(scale.dtype()));
  if (!isInteger(zero.dtype()) || sizeOf(zero.dtype()) > 4) {
    invalid("{} is not a quantised type", nameOf(zero.dtype()));
  }
  const std::optional<Tensor> scales = builder.evaluate(scale);
  for (int64_t i = 0; scales && i < scales->elements(); ++i) {
    const double value = scales->at(i).real();
    // A channel whose weights are all zero may have a scale of zero.
    if (!std::isfinite(value) || (value == 0 && (divides || scales->elements() == 1))) invalid("a scale is {}", value);
  }
}

bool sameScalar(GraphBuilder& builder, Value a, Value b) {
  const std::optional<Scalar> value = knownUniform(builder, a);
  return value && value == knownUniform(builder, b);
}

Value quantizeReal(GraphBuilder& builder, Value real, Value scale, Value zero, const QuantizedRange& range) {
  return builder.map(
      [&](Expr x, Expr divisor, Expr offset) {
        const DType working = workingType(divisor.dtype());
        const Expr steps = roundEven(cast(working, cast(divisor.dtype(), x) / divisor));
        return cast(range.dtype, clamp(steps + cast(working, offset), range.low, range.high));
      },
      real, scale, zero);
}

/// Null unless the sum is int32, every scale is known and the sum's steps are finer than the result's.
Value quantizeSum(GraphBuilder& builder, const ScaledSum& x, Value scale, Value zero, QuantizedRange range) {
  if (x.sum.dtype() != DType::I32) return {};
  const std::optional<Tensor> sumScales = builder.evaluate(x.scale);
  const std::optional<Scalar> step = knownUniform(builder, scale);
  const std::optional<Scalar> zeroPoint = knownUniform(builder, zero);
  if (!sumScales || !step || !zeroPoint || step->real() < 0 || !(x.low <= x.high)) return {};

  Dims multipliers;
  Dims shifts;
  for (const double sumScale : sumScales->reals()) {
    const double ratio = sumScale / step->real();
    if (std::isnan(ratio) || ratio < 0 || ratio >= 0.5) return {};
    const FixedPointScale fixed = toFixedPoint(ratio);
    multipliers.push_back(fixed.multiplier);
    shifts.push_back(fixed.shift);
  }

  const auto stored = [&, full = range](double real) {
    const double value = std::nearbyint(real / step->real()) + static_cast<double>(zeroPoint->integer());
    return static_cast<int64_t>(std::clamp<double>(value, full.low, full.high));
  };
  range = {range.dtype, zeroPoint->integer(), stored(x.low), stored(x.high)};
  const auto table = [&](const Dims& values) {
    return builder.constant(Tensor::ofIntegers({DType::I32, sumScales->shape()}, values));
  };
  return builder.map(
      [&](Expr sum, Expr multiplier, Expr shift) { return saturate(rescaleOnce(sum, multiplier, shift), range); },
      x.sum, table(multipliers), table(shifts));
}

bool hasBytes(const Operand& x) { return x.dequantized && sizeOf(x.dequantized->stored.dtype()) == 1; }

/// The filter's scales as a list, or null if they vary along an axis that the sum runs over.
Value channelScales(GraphBuilder& builder, const Operand& filter, const Contraction& contraction) {
  if (!hasBytes(filter)) return {};
  const Value scale = filter.dequantized->scale;
  if (scale.rank() == 0) return scale;
  const std::optional<int> axis = contraction.filterAxis;
  if (!axis || scale.shape()[*axis] != scale.type().elements()) return {};
  return alongAxis(builder, scale, 0, -contraction.resultAxis);
}

/// The integers to multiply, and the zero point that the product has yet to subtract.
std::pair<Value, int64_t> factorOf(GraphBuilder& builder, const Dequantized& x) {
  if (const std::optional<Scalar> zero = knownUniform(builder, x.zero)) return {x.stored, zero->integer()};
  const auto centre = [](Expr stored, Expr zero) { return cast(DType::I16, stored) - cast(DType::I16, zero); };
  return {builder.map(centre, x.stored, x.zero), 0};
}

std::optional<int64_t> knownZeroPoint(GraphBuilder& builder, const Dequantized& x) {
  const std::optional<Scalar> zero = knownUniform(builder, x.zero);
  return zero ? std::optional(zero->integer()) : std::nullopt;
}

double largestSumOf(GraphBuilder& builder, const Dequantized& x, const Dequantized& filter,
                    const Contraction& contraction) {
  return largestSumOfProducts(
      builder, largestMagnitude(x.stored.dtype(), knownZeroPoint(builder, x)),
      {filter.stored, knownZeroPoint(builder, filter), contraction.filterAxis, contraction.batchAxes});
}

Value scaled(GraphBuilder& builder, Value sum, Value scale, DType dtype) {
  const DType working = workingType(dtype);
  return builder.map([&](Expr x, Expr factor) { return cast(dtype, cast(working, x) * cast(working, factor)); }, sum,
                     scale);
}

/// The bias in the sum's steps; null if it is not known, or too large.
Value biasInSteps(GraphBuilder& builder, Value bias, Value scale) {
  const auto divide = [](Expr x, Expr step) { return roundEven(cast(DType::F64, x) / cast(DType::F64, step)); };
  const std::optional<Tensor> steps = builder.evaluate(builder.map(divide, bias, scale));
  if (!steps || !std::ranges::all_of(steps->reals(), [](double x) { return std::abs(x) < 0x1p30; })) return {};
  return builder.constant(steps->converted(DType::I32));
}

}  // namespace

std::optional<Scalar> knownUniform(GraphBuilder& builder, Value x) {
  const std::optional<Tensor> contents = builder.evaluate(x);
  return contents ? contents->uniformValue() : std::nullopt;
}

Value layOut(GraphBuilder& builder, Value parameter, Value x, int64_t axis, int64_t block) {
  if (parameter.type().elements() == 1) return builder.reshape(parameter, {});
  const int d = wrapAxis(axis, x.rank());
  const int64_t extent = x.shape()[d];
  if (block == 0 && parameter.shape() == Shape{extent}) return alongAxis(builder, parameter, d, x.rank());
  if (block > 0 && parameter.shape() == replaced(x.shape(), d, ceilDiv(extent, block))) {
    return builder.sliceAxis(repeatEach(builder, parameter, d, std::min(block, extent)), d, 0, extent);
  }
  if (block == 0 && parameter.rank() == x.rank() && broadcastShapes(parameter.shape(), x.shape()) == x.shape()) {
    return parameter;
  }
  invalid("a scale or zero point of {} does not suit axis {} of {}", toString(parameter.type()), d, toString(x.type()));
}

Operand dequantize(GraphBuilder& builder, const Dequantized& source) {
  if (source.zero.dtype() != source.stored.dtype()) {
    invalid("the data is {}, but its zero point is {}", nameOf(source.stored.dtype()), nameOf(source.zero.dtype()));
  }
  checkParameters(builder, source.scale, source.zero, false);
  Operand result = mapWide(
      builder,
      [](Expr scale, Expr stored, Expr zero) {
        return cast(scale.dtype(), cast(DType::I32, stored) - cast(DType::I32, zero)) * scale;
      },
      source.scale, source.stored, source.zero);
  result.dequantized = source;
  return result;
}

Operand dequantizeAlong(GraphBuilder& builder, const Dequantized& source, int64_t axis) {
  const Value x = source.stored;
  const Value zero = source.zero ? source.zero : builder.constant(Scalar::ofInteger(x.dtype(), 0));
  return dequantize(builder, {x, layOut(builder, source.scale, x, axis), layOut(builder, zero, x, axis)});
}

Value quantize(GraphBuilder& builder, const Operand& x, Value scale, Value zero) {
  checkParameters(builder, scale, zero, true);
  const QuantizedRange range = fullRange(zero.dtype(), 0);
  if (x.dequantized && sameScalar(builder, x.dequantized->scale, scale) &&
      sameScalar(builder, x.dequantized->zero, zero)) {
    return x.dequantized->stored;
  }
  if (const Value result = x.scaledSum ? quantizeSum(builder, *x.scaledSum, scale, zero, range) : Value())
    return result;

  // The parts of a concatenation are quantised one by one, since the whole would take four times the memory as floats.
  const auto* concat = x.value.node->as<op::Concat>();
  if (!concat || scale.rank() != 0 || zero.rank() != 0) return quantizeReal(builder, x.value, scale, zero, range);
  Values parts;
  for (const Value part : x.value.node->operands) parts.push_back(quantizeReal(builder, part, scale, zero, range));
  return builder.concat(parts, concat->axis);
}

Dequantized quantizeDynamically(GraphBuilder& builder, Value x) {
  const auto extreme = [&](Combiner how) {
    return builder.reshape(builder.reduce(x, how, axisRange(0, x.rank())), {});
  };
  const Value low = builder.map([](Expr value) { return min(value, 0); }, extreme(Combiner::Min));
  const Value high = builder.map([](Expr value) { return max(value, 0); }, extreme(Combiner::Max));
  const Value scale = builder.map([](Expr a, Expr b) { return select(equal(a, b), 1, (b - a) / 255); }, low, high);
  const Value zero = builder.map([](Expr a, Expr step) { return cast(DType::U8, roundEven(-a / step)); }, low, scale);
  return {quantize(builder, x, scale, zero), scale, zero};
}

Operand rearrange(GraphBuilder& builder, const Operand& x, const std::function<Value(Value)>& move) {
  if (!x.dequantized || !x.dequantized->isPerTensor()) return move(x.value);
  return dequantize(builder, {move(x.dequantized->stored), x.dequantized->scale, x.dequantized->zero});
}

bool sameQuantization(GraphBuilder& builder, const Operand& a, const Operand& b) {
  return a.dequantized && b.dequantized && a.dequantized->isPerTensor() && b.dequantized->isPerTensor() &&
         sameScalar(builder, a.dequantized->scale, b.dequantized->scale) &&
         sameScalar(builder, a.dequantized->zero, b.dequantized->zero);
}

Operand contract(GraphBuilder& builder, const Operand& x, const Operand& filter, const Contraction& contraction) {
  const DType dtype = x.value.dtype();
  if (filter.value.dtype() != dtype) invalid("it multiplies {} by {}", nameOf(dtype), nameOf(filter.value.dtype()));
  const Value filterScale = channelScales(builder, filter, contraction);
  if (!filterScale) return builder.cast(contraction.apply(x.value, filter.value, {workingType(dtype)}), dtype);

  const auto [weights, filterZero] = factorOf(builder, *filter.dequantized);
  if (!hasBytes(x) || x.dequantized->scale.rank() != 0) {
    return scaled(builder, contraction.apply(x.value, weights, {workingType(dtype), 0, filterZero}), filterScale,
                  dtype);
  }

  const auto [integers, inputZero] = factorOf(builder, *x.dequantized);
  const double largest = largestSumOf(builder, *x.dequantized, *filter.dequantized, contraction);
  const Value sum = contraction.apply(integers, weights, {accumulatorFor(largest), inputZero, filterZero});
  const Value scale = builder.map(std::multiplies(), widen(builder, x.dequantized->scale), widen(builder, filterScale));
  Operand result = scaled(builder, sum, scale, dtype);
  result.scaledSum = {sum, scale, largest};
  return result;
}

Operand addBias(GraphBuilder& builder, const Operand& x, Value bias) {
  Operand result = builder.map(std::plus(), x.value, bias);
  if (!x.scaledSum || std::isfinite(x.scaledSum->low) || std::isfinite(x.scaledSum->high)) return result;
  const Value steps = biasInSteps(builder, bias, x.scaledSum->scale);
  const double largest = x.scaledSum->largestSum + largestMagnitude(builder, steps);
  if (steps && accumulatorFor(largest) == DType::I32) {
    result.scaledSum = {builder.map(std::plus(), x.scaledSum->sum, steps), x.scaledSum->scale, largest};
  }
  return result;
}

Operand rememberClamp(const Operand& x, Value clamped, double low, double high) {
  Operand result = clamped;
  if (x.scaledSum && low <= high) {
    result.scaledSum = x.scaledSum;
    result.scaledSum->low = std::clamp(x.scaledSum->low, low, high);
    result.scaledSum->high = std::clamp(x.scaledSum->high, low, high);
  }
  return result;
}

}  // namespace ingot::onnx
