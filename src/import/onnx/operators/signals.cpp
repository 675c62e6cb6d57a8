#include <algorithm>
#include <cmath>
#include <numbers>

#include "import/axes.h"
#include "import/decompose/fourier.h"
#include "import/onnx/arguments.h"
#include "import/onnx/bounds.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"

namespace ingot::onnx {
namespace {

constexpr double turn = 2 * std::numbers::pi;

Value signalOf(const Call& call, int minimumRank) {
  const Value x = call.inputOfMinimumRank(0, minimumRank);
  if (!isFloat(x.dtype()) || (x.shape().back() != 1 && x.shape().back() != 2)) {
    invalid("{} is neither a real nor a complex signal", toString(x.type()));
  }
  return widen(call.builder(), x);
}

int64_t knownLength(const Call& call, int index) {
  const int64_t length = call.knownInteger(index);
  if (length < 1) invalid("input {} is {}, but must be positive", index, length);
  checkTableSize({length});
  return length;
}

Results dft(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = signalOf(call, 2);
  const int axis = transformedAxis(call);
  const int last = x.rank() - 2;
  if (axis > last) invalid("its axis cannot be the last");
  const bool inverse = call.flag("inverse");
  const bool onesided = call.flag("onesided");
  const int64_t extent = x.shape()[axis];
  const int64_t length = call.hasInput(1) ? knownLength(call, 1) : inverse && onesided ? 2 * (extent - 1) : extent;
  checkMagnitudes({length}, "the transform's length", 1);

  const Value lines = moveAxis(builder, x, axis, last);
  using enum op::Fourier::Kind;
  const op::Fourier::Kind kind = onesided ? (inverse ? InverseHalf : Half) : (inverse ? Inverse : Forward);
  Value rows = transformLines(builder, mergeAxes(builder, lines, 0, last), kind, length);
  if (inverse) rows = builder.map([&](Expr value) { return value / length; }, rows);
  const Value result = builder.reshape(rows, joined(part(lines.shape(), 0, last), partFrom(rows.shape(), 1)));
  return builder.cast(moveAxis(builder, result, last, axis), call.input(0).dtype());
}

Results stft(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0).rank() == 2 ? insertAxis(builder, widen(builder, call.input(0)), 2) : signalOf(call, 3);
  if (x.rank() != 3) invalid("its signal is {}, but must have rank 3", toString(x.type()));
  if (!call.hasInput(2) && !call.hasInput(3)) invalid("it has neither a window nor a frame length");
  const int64_t step = knownLength(call, 1);
  const int64_t length = call.hasInput(3) ? knownLength(call, 3) : call.inputOfRank(2, 1).shape()[0];
  checkMagnitudes({length}, "the frame's length", 1);
  const Value window = call.hasInput(2) ? builder.reshape(widen(builder, call.input(2)), {length}) : Value();
  const auto kind = call.flag("onesided", true) ? op::Fourier::Kind::Half : op::Fourier::Kind::Forward;
  return builder.cast(fourierTransform(builder, x, {kind, length, length, step}, window), call.input(0).dtype());
}

DType outputType(const Call& call) { return dtypeOfCode(call.integer("output_datatype", 1)); }

Value cosineWindow(const Call& call, double a0, double a1, double a2) {
  const int64_t size = knownLength(call, 0);
  const auto period = static_cast<double>(call.flag("periodic", true) ? size : size - 1);
  return call.builder().constant(Tensor::generate({outputType(call), {size}}, [&](int64_t i) {
    const double angle = turn * static_cast<double>(i) / period;
    return Scalar::ofReal(DType::F64, a0 - a1 * std::cos(angle) + a2 * std::cos(2 * angle));
  }));
}

Results hannWindow(const Call& call) { return cosineWindow(call, 0.5, 0.5, 0); }
Results hammingWindow(const Call& call) {
  if (call.opset() < 29) return cosineWindow(call, 25.0 / 46, 21.0 / 46, 0);
  return cosineWindow(call, call.real("alpha", 0.54), call.real("beta", 0.46), 0);
}
Results blackmanWindow(const Call& call) { return cosineWindow(call, 0.42, 0.5, 0.08); }

Results melWeightMatrix(const Call& call) {
  const int64_t bands = knownLength(call, 0);
  const int64_t length = knownLength(call, 1);
  const auto real = [&](int index) { return call.knownScalar(index).to(DType::F64).real(); };
  const auto toMel = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
  const double rate = real(2);
  const double lowest = toMel(real(3));
  const double step = (toMel(real(4)) - lowest) / static_cast<double>(bands + 2);
  std::vector<double> edges;
  for (int64_t i = 0; i < bands + 2; ++i) {
    const double hertz = 700 * (std::pow(10, (lowest + static_cast<double>(i) * step) / 2595) - 1);
    edges.push_back(std::floor(static_cast<double>(length + 1) * hertz / rate));
  }
  const Shape shape = {length / 2 + 1, bands};
  checkTableSize(shape);
  return call.builder().constant(Tensor::generate({outputType(call), shape}, [&](int64_t i) {
    const int64_t row = i / bands;
    const auto bin = static_cast<double>(row);
    const double peak = edges[i % bands + 1];
    const double foot = edges[i % bands + (bin < peak ? 0 : 2)];
    const double weight = bin == peak ? 1 : foot == peak ? 0 : std::max((bin - foot) / (peak - foot), 0.0);
    return Scalar::ofReal(DType::F64, weight);
  }));
}

constexpr Operator signalTable[] = {
    {"BlackmanWindow", blackmanWindow, "output_datatype periodic"},
    {"DFT", dft, "axis<20 inverse onesided"},
    {"HammingWindow", hammingWindow, "alpha>=29 beta>=29 output_datatype periodic"},
    {"HannWindow", hannWindow, "output_datatype periodic"},
    {"MelWeightMatrix", melWeightMatrix, "output_datatype"},
    {"STFT", stft, "onesided"},
};

}  // namespace

OperatorTable signalOperators() { return signalTable; }

}  // namespace ingot::onnx
