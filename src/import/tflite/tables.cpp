#include "import/tflite/tables.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/interpreter.h"
#include "support/error.h"

namespace ingot::tflite {
namespace {

constexpr int sampleSteps = 512;
constexpr int sigmoidSteps = 255;

Tensor applied(const UnaryFunction& function, const Tensor& inputs) {
  return evaluate(function(Expr::argument(0, inputs.dtype())), std::array{inputs});
}

/// Each sample is moved by half the error in the middle of its step, which halves the largest error.
template <typename Real>
Tensor sampleWith(const UnaryFunction& function, DType precision, Quantization input, Quantization output) {
  const auto real = [](const Quantization& q, int stored) { return Real(q.scale) * Real(stored - q.zeroPoint); };
  const Real first = real(input, INT16_MIN);
  const Real last = real(input, INT16_MAX);
  const Real step = (last - first) / sampleSteps;
  const Real toStored = Real(65536) / (real(output, INT16_MAX) - real(output, INT16_MIN));

  std::vector<double> points;
  for (int i = 0; i <= sampleSteps; ++i) {
    points.push_back(first + Real(i) * step);
    points.push_back(i < sampleSteps ? first + Real(i) * step + step / 2 : last);
  }
  const std::vector<double> values =
      applied(function, Tensor::ofReals({precision, {std::ssize(points)}}, points)).reals();
  const auto at = [&](int64_t point) { return Real(values[point]) * toStored; };
  return Tensor::generate({DType::I16, {sampleSteps + 1}}, [&](int64_t i) {
    if (i == sampleSteps) return Scalar::ofReal(DType::F64, std::round(at(2 * i + 1)));
    const Real sample = std::round(at(2 * i));
    const Real error = std::round((at(2 * i + 2) + sample) / 2) - std::round(at(2 * i + 1));
    return Scalar::ofReal(DType::F64, std::isfinite(error) ? sample - std::round(error / 2) : sample);
  });
}

/// sigmoid(i / 24) with 16 fraction bits, moved like the samples above. The last entry meets the saturated value.
const Tensor& sigmoidTable() {
  static const Tensor table = Tensor::generate({DType::U16, {sigmoidSteps + 1}}, [](int64_t index) {
    const auto at = [&](double offset) { return 65536 / (1 + std::exp(-(static_cast<double>(index) + offset) / 24)); };
    const double error = (at(0) + at(1)) / 2 - at(0.5);
    return Scalar::ofInteger(DType::U16, index == sigmoidSteps ? UINT16_MAX : std::llround(at(0) - error / 2));
  });
  return table;
}

/// The table at |x| / 2^bits, with `bits` more fraction bits.
Expr readSigmoidTable(const Expr& x, int64_t bound, int bits, int32_t saturated) {
  const Expr magnitude = abs(x);
  const Expr index = magnitude >> bits;
  const Expr left = cast(DType::I32, lookup(sigmoidTable(), index));
  const Expr right = cast(DType::I32, lookup(sigmoidTable(), index + 1));
  const Expr value = (left << bits) + (magnitude & ((1 << bits) - 1)) * (right - left);
  // Past its end the table repeats its last entry.
  if (bound >> bits < sigmoidSteps || saturated == UINT16_MAX << bits) return value;
  return select(index >= sigmoidSteps, saturated, value);
}

}  // namespace

Value mapStored(GraphBuilder& builder, Value x, const UnaryFunction& function) {
  if (sizeOf(x.dtype()) > 1) return builder.map(function, x);
  const int64_t lowest = Scalar::lowest(x.dtype()).integer();
  const auto stored = [&](int64_t i) { return Scalar::ofInteger(x.dtype(), lowest + i); };
  const Tensor table = applied(function, Tensor::generate({x.dtype(), {256}}, stored));
  return builder.map([&](const Expr& element) { return lookup(table, cast(DType::I32, element) - lowest); }, x);
}

Value mapRealExactly(const Operation& op, const UnaryFunction& function) {
  const Value x = op.input(0);
  if (isFloat(x.dtype())) return op.builder.map(function, x);
  const Encoding& input = op.encoding(0);
  const Encoding& output = op.outputEncoding();
  const float scale = input.scale();
  if (sizeOf(x.dtype()) > 2) unsupported("quantised {} is not supported", nameOf(x.dtype()));
  return mapStored(op.builder, x, [&](const Expr& stored) {
    const Expr real = function(cast(DType::F32, input.centered(stored)) * scale);
    return saturate(roundToInteger(clamp(real * (1 / output.scale()), -65536, 65536)), output.range());
  });
}

Value mapReal(const Operation& op, const UnaryFunction& function) {
  if (op.input(0).dtype() != DType::I16) return mapRealExactly(op, function);
  const Encoding& input = op.encoding(0);
  const Encoding& output = op.outputEncoding();
  const Tensor samples =
      sampleInt16(function, DType::F32, {input.scale(), input.zeroPoint()}, {output.scale(), output.zeroPoint()});
  return op.builder.map(
      [&](const Expr& stored) { return cast(DType::I16, interpolate(samples, cast(DType::I32, stored))); },
      op.input(0));
}

Tensor sampleInt16(const UnaryFunction& function, DType precision, Quantization input, Quantization output) {
  return precision == DType::F32 ? sampleWith<float>(function, precision, input, output)
                                 : sampleWith<double>(function, precision, input, output);
}

Expr interpolate(const Tensor& samples, const Expr& x) {
  const Expr index = (x >> 7) + sampleSteps / 2;
  const Expr left = cast(DType::I32, lookup(samples, index));
  const Expr slope = cast(DType::I16, cast(DType::I32, lookup(samples, index + 1)) - left);
  return left + ((cast(DType::I32, slope) * (x & 127) + 64) >> 7);
}

Expr sigmoidInt16(const Expr& x, int64_t bound) {
  const Expr value = readSigmoidTable(x, bound, 9, INT16_MAX << 10);
  // For a negative x this is 1 - value, and rounds the other way.
  return ((value ^ ((x >> 31) & ((1 << 25) - 1))) + (1 << 9)) >> 10;
}

/// tanh(x) = 2 * sigmoid(2 * x) - 1
Expr tanhInt16(const Expr& x, int64_t bound) {
  const Expr value = readSigmoidTable(x, bound, 8, UINT16_MAX << 8) - (1 << 23);
  return ((value ^ (x >> 31)) + (1 << 7)) >> 8;
}

}  // namespace ingot::tflite
