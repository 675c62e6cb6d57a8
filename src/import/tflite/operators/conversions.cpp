// Changes of element type and of quantisation.
#include <algorithm>
#include <cmath>

#include "import/axes.h"
#include "import/bfloat16.h"
#include "import/float16.h"
#include "import/tflite/operator_table.h"

namespace ingot::tflite {
namespace {

Results quantizeOrRequantize(Operation& op) {
  const Encoding& input = op.encoding(0);
  const Encoding& output = op.outputEncoding();
  if (isFloat(input.dtype)) return quantize(op.builder, op.realInput(0), output);
  const double ratio = double{input.scale()} / output.scale();
  return op.builder.map(
      [&](const Expr& stored) {
        const Expr x = input.centered(stored);
        return saturate(ratio == 1 ? x : rescale(x, toFixedPoint(ratio)), output.range());
      },
      op.input(0));
}

Results toReal(Operation& op) { return op.builder.cast(op.realInput(0), op.outputEncoding().dtype); }

Results convert(Operation& op) {
  if (op.output().isBfloat16()) return op.builder.map(roundToBfloat16, op.input(0));
  return op.builder.map([&](const Expr& x) { return explicitCast(op.outputEncoding().dtype, x); }, op.input(0));
}

/// A sparse constant is expanded when it is read.
Results densify(Operation& op) { return op.input(0); }

/// A wider element is made of narrower ones along a last axis, lowest first.
Results reinterpret(Operation& op) {
  GraphBuilder& builder = op.builder;
  const DType target = op.outputEncoding().dtype;
  const int from = sizeOf(op.input(0).dtype());
  const int to = sizeOf(target);
  const auto as = [&](Value x, DType dtype) {
    return builder.map([&](const Expr& bits) { return bitcast(dtype, bits); }, x);
  };
  if (from == to) return as(op.input(0), target);

  const DType wide = unsignedIntegerOfSize(std::max(from, to));
  const DType narrow = unsignedIntegerOfSize(std::min(from, to));
  const int parts = sizeOf(wide) / sizeOf(narrow);
  const Value shifts =
      builder.map([&](const Expr& i) { return i * (8 * sizeOf(narrow)); }, builder.iota({wide, {parts}}, 0));
  const Value x = builder.cast(as(op.input(0), unsignedIntegerOfSize(from)), wide);
  if (from > to) {
    const Value column = insertAxis(builder, x, x.rank());
    return as(
        builder.map([&](const Expr& bits, const Expr& shift) { return cast(narrow, bits >> shift); }, column, shifts),
        target);
  }
  if (x.rank() == 0 || x.shape().back() != parts) invalid("the last axis of {} must be {}", toString(x.shape()), parts);
  const Value placed = builder.map([](const Expr& bits, const Expr& shift) { return bits << shift; }, x, shifts);
  const int last = x.rank() - 1;
  return as(builder.reshape(builder.reduce(placed, Combiner::Add, {last}), withoutAxis(x.shape(), last)), target);
}

/// The range is moved a little, so that 0 is one of its levels.
Results fakeQuantize(Operation& op) {
  const auto& options = op.options<schema::FakeQuantOptions>();
  if (options.bits() < 2 || options.bits() > 16 || !(options.low() < options.high())) {
    invalid("{} bits cannot cover the range from {} to {}", options.bits(), options.low(), options.high());
  }
  const auto steps = static_cast<float>((1 << options.bits()) - (options.narrowRange() ? 2 : 1));
  const float scale = (options.high() - options.low()) / steps;
  const float zero = std::round(std::clamp(-options.low() / scale, 0.0F, steps));
  const float low = -zero * scale;
  return op.builder.map(
      [&](const Expr& x) {
        const Expr level = roundToInteger((clamp(x, low, (steps - zero) * scale) - low) * (1 / scale));
        return cast(DType::F32, level) * scale + low;
      },
      op.floatInput(0));
}

}  // namespace

OperatorFamily conversionOperators() {
  return {"Conversions",
          {{"BITCAST", reinterpret},
           {"CAST", convert},
           {"DENSIFY", densify},
           {"DEQUANTIZE", toReal},
           {"FAKE_QUANT", fakeQuantize},
           {"QUANTIZE", quantizeOrRequantize}}};
}

}  // namespace ingot::tflite
