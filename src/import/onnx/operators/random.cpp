#include <bit>
#include <cmath>

#include "import/axes.h"
#include "import/decompose/noise.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"

namespace ingot::onnx {
namespace {

Noise noiseFor(const Call& call) { return {call.builder(), std::bit_cast<uint64_t>(call.real("seed", 0))}; }

/// That of the input, for the operators that have one, and otherwise the attributes'.
TensorType drawnType(const Call& call) {
  const bool isLike = !call.type().starts_with("Random") || call.type().ends_with("Like");
  TensorType type = isLike ? call.input(0).type() : TensorType{DType::F32, call.integers("shape")};
  if (call.has("dtype")) type.dtype = dtypeOfCode(call.integer("dtype"));
  if (call.type() != "Bernoulli" && !isFloat(type.dtype)) invalid("it cannot draw {}", nameOf(type.dtype));
  return type;
}

Results randomUniform(const Call& call) {
  const TensorType type = drawnType(call);
  const double low = call.real("low", 0);
  const double high = call.real("high", 1);
  // The sum may round up to the end, which is not in the range.
  const float last = std::nextafterf(static_cast<float>(high), static_cast<float>(low));
  const auto spread = [&](Expr u) {
    const Expr x = u * (high - low) + low;
    return cast(type.dtype, low < high ? min(x, last) : x);
  };
  return call.builder().map(spread, noiseFor(call).uniform(type.shape));
}

Results randomNormal(const Call& call) {
  const TensorType type = drawnType(call);
  return call.builder().map([&](Expr x) { return cast(type.dtype, x * call.real("scale", 1) + call.real("mean", 0)); },
                            noiseFor(call).normal(type.shape));
}

Results bernoulli(const Call& call) {
  const TensorType type = drawnType(call);
  return call.builder().map([&](Expr u, Expr p) { return cast(type.dtype, u < cast(DType::F32, p)); },
                            noiseFor(call).uniform(type.shape), call.input(0));
}

Results multinomial(const Call& call) {
  const DType dtype = call.has("dtype") ? dtypeOfCode(call.integer("dtype")) : DType::I32;
  return call.builder().cast(noiseFor(call).classes(call.input(0), call.count("sample_size", 1)), dtype);
}

Results dropout(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  const bool training = call.hasInput(2) && call.knownScalar(2).bits() != 0;
  const double ratio = !training ? 0 : call.hasInput(1) ? call.knownScalar(1).to(DType::F64).real() : 0.5;
  if (ratio == 0) {
    const DType maskType = call.opset() < 10 ? x.dtype() : DType::Bool;
    return Operands{call.operand(0), filled(builder, x.shape(), Scalar::ofInteger(maskType, 1))};
  }
  if (ratio < 0 || ratio >= 1 || std::isnan(ratio)) invalid("its ratio cannot be {}", ratio);
  const Noise noise(builder, call.integer("seed", 0));
  const Value kept = builder.map([&](Expr u) { return u >= ratio; }, noise.uniform(x.shape()));
  return Values{
      mapWide(builder, [&](Expr value, Expr keep) { return select(keep, value / (1 - ratio), 0); }, x, kept), kept};
}

constexpr Operator randomTable[] = {
    {"Bernoulli", bernoulli, "dtype seed"},
    {"Dropout", dropout, "is_test<7 ratio<12 seed>=12"},
    {"Multinomial", multinomial, "dtype sample_size seed"},
    {"RandomNormal", randomNormal, "dtype mean scale seed shape"},
    {"RandomNormalLike", randomNormal, "dtype mean scale seed"},
    {"RandomUniform", randomUniform, "dtype high low seed shape"},
    {"RandomUniformLike", randomUniform, "dtype high low seed"},
};

}  // namespace

OperatorTable randomOperators() { return randomTable; }

}  // namespace ingot::onnx
