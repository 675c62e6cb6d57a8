#include "import/onnx/quantized.h"

#include <algorithm>
#include <cmath>

#include "import/axes.h"
#include "import/fixed_point/quantize_formula.h"
#include "import/integer_sums.h"
#include "import/lengths/length_builder.h"
#include "import/onnx/block_tables.h"
#include "import/onnx/known_uniform.h"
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
  if (!builder.evaluate(real)) {
    const auto divide = [](Expr x, Expr divisor) { return cast(divisor.dtype(), x) / divisor; };
    if (const Value result = quantizeInIntegers(builder, builder.map(divide, real, scale), range, zero)) return result;
  }
  return builder.map(
      [&](Expr x, Expr divisor, Expr offset) {
        const DType working = workingType(divisor.dtype());
        const Expr steps = roundEven(cast(working, cast(divisor.dtype(), x) / divisor));
        return narrowTo(steps + cast(working, offset), range);
      },
      real, scale, zero);
}

}  // namespace

Value layOut(GraphBuilder& builder, Value parameter, Value x, int64_t axis, int64_t block) {
  if (parameter.type().elements() == 1) return builder.reshape(parameter, {});
  const int d = wrapAxis(axis, x.rank());
  const int64_t extent = x.shape()[d];
  if (block == 0 && parameter.shape() == Shape{extent}) return alongAxis(builder, parameter, d, x.rank());
  if (block > 0 && parameter.shape() == replaced(x.shape(), d, ceilDiv(extent, block))) {
    const int64_t size = std::min(block, extent);
    if (const LengthBuilder lengths(builder); lengths.varies(parameter, d)) {
      // How much of the last block is left over changes with the length.
      const Quantity blocks = compute([&](const Expr& n) { return (n + (size - 1)) / size; }, lengths.extentOf(x, d));
      parameter =
          lengths.stored(lengths.failUnless(lengths.areEqual(lengths.extentOf(parameter, d), blocks), parameter), d);
    }
    return builder.sliceAxis(repeatEach(builder, parameter, d, size), d, 0, extent);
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

Operand gatherAlong(GraphBuilder& builder, const Operand& x, Value indices, int axis) {
  if (x.blocks) return gatherFromBlocks(builder, *x.blocks, indices, axis);
  const auto pick = [&](Value y) {
    if (y.rank() == 0) return y;
    if (y.shape()[axis] == x.value.shape()[axis]) return builder.gather(y, indices, axis);
    return builder.reshape(
        y, joined(joined(part(y.shape(), 0, axis), Shape(indices.rank(), 1)), partFrom(y.shape(), axis + 1)));
  };
  if (!x.dequantized) return pick(x.value);
  const auto [stored, scale, zero] = *x.dequantized;
  const std::optional<Scalar> sharedZero = knownUniform(builder, zero);
  return dequantize(builder, {pick(stored), pick(scale), sharedZero ? builder.constant(*sharedZero) : pick(zero)});
}

Value sumOver(GraphBuilder& builder, const Operand& x, const Dims& axes, const Summer& sum, Value count) {
  const DType working = workingType(x.value.dtype());
  if (!x.dequantized || !x.dequantized->isAlikeAlong(axes) || sizeOf(x.dequantized->stored.dtype()) > 2) {
    return sum(x.value, working);
  }
  const DType accumulator =
      accumulatorFor(largestMagnitude(builder, count) * largestMagnitude(x.dequantized->stored.dtype(), std::nullopt));
  return builder.map(
      [&](Expr total, Expr terms, Expr zero, Expr scale) {
        return cast(working, total - cast(accumulator, terms) * cast(accumulator, zero)) * cast(working, scale);
      },
      sum(x.dequantized->stored, accumulator), count, x.dequantized->zero, x.dequantized->scale);
}

bool sameQuantization(GraphBuilder& builder, const Operand& a, const Operand& b) {
  return a.dequantized && b.dequantized && a.dequantized->isPerTensor() && b.dequantized->isPerTensor() &&
         sameScalar(builder, a.dequantized->scale, b.dequantized->scale) &&
         sameScalar(builder, a.dequantized->zero, b.dequantized->zero);
}

}  // namespace ingot::onnx
