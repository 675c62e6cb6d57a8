// The layers that ONNX Runtime's optimisers join into one operator. Each is taken apart again.
#include "import/axes.h"
#include "import/onnx/activation.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"
#include "import/onnx/quantized.h"

namespace ingot::onnx {
namespace {

/// The inputs before `end`, some of which may be left out.
Operands leadingInputs(const Call& call, int end) {
  Operands inputs = call.operands();
  inputs.resize(end);
  return inputs;
}

Value fusedActivation(const Call& call, Value x, std::optional<double> alpha, std::optional<double> beta) {
  const std::string_view name = call.text("activation", "");
  if (name.empty()) return x;
  if (name == "Selu" || name == "ParametricSoftplus") unsupported("a fused {} is not supported", name);
  Activation activation =
      name == "Clip" ? Activation{name, [](const Expr& y, double low, double high) { return clamp(y, low, high); }}
                     : activationNamed(name);
  if (alpha) activation.alpha = alpha;
  if (beta) activation.beta = beta;
  return mapWide(call.builder(), activation, x);
}

Results fusedConv(const Call& call) {
  const std::vector<double> parameters = call.reals("activation_params");
  if (call.text("activation", "") == "Clip" && parameters.size() != 2) invalid("a fused Clip needs two bounds");
  const auto parameter = [&](size_t i) { return i < parameters.size() ? std::optional(parameters[i]) : std::nullopt; };
  const Value sum = plusInput(call, call.delegate("Conv", leadingInputs(call, 3)).value, 3);
  return fusedActivation(call, sum, parameter(0), parameter(1));
}

Results fusedGemm(const Call& call) {
  return fusedActivation(call, call.delegate("Gemm", call.operands()).value, call.optionalReal("activation_alpha"),
                         call.optionalReal("activation_beta"));
}

Results fusedMatMul(const Call& call) {
  GraphBuilder& builder = call.builder();
  const auto factor = [&](int index, std::string_view batchFlag, std::string_view flag) {
    Value x = call.input(index);
    if (x.rank() < 2) return x;
    if (call.flag(batchFlag)) x = moveAxis(builder, x, 0, x.rank() - 2);
    return call.flag(flag) ? moveAxis(builder, x, x.rank() - 2, x.rank() - 1) : x;
  };
  const Operand product =
      call.delegate("MatMul", {factor(0, "transBatchA", "transA"), factor(1, "transBatchB", "transB")});
  return mapWide(builder, [&](Expr x) { return x * call.real("alpha", 1); }, product.value);
}

/// Along the last axis. `shift` may be null.
Value normalizeRows(const Call& call, Value x, Value scale, Value shift, bool centered) {
  GraphBuilder& builder = call.builder();
  const Value normal = builder.normalize(widen(builder, x), x.rank() - 1, call.real("epsilon", 1e-12F), centered);
  const Value scaled = builder.map(std::multiplies(), normal, widen(builder, scale));
  return builder.cast(shift ? builder.map(std::plus(), scaled, widen(builder, shift)) : scaled, x.dtype());
}

template <bool Centered>
Results skipNormalization(const Call& call) {
  if (call.wantsOutput(1) || call.wantsOutput(2)) unsupported("its outputs for training are not supported");
  const Value sum = plusInput(call, plusInput(call, call.inputOfMinimumRank(0, 1), 1), Centered ? 4 : 3);
  return Values{
      normalizeRows(call, sum, call.input(2), Centered ? call.optionalInput(3) : Value(), Centered), {}, {}, sum};
}

Results simplifiedNormalization(const Call& call) { return call.delegate("RMSNormalization", call.operands()); }

/// The quantised form has no positions. In their place it has a scale for each table, and then a zero point for each.
template <bool Quantized>
Results embedAndNormalize(const Call& call) {
  enum Port : uint8_t { Words, Segments, WordTable, PositionTable, SegmentTable, Scale, Shift, Flags, Positions };
  GraphBuilder& builder = call.builder();
  const Shape& shape = call.inputOfRank(Words, 2).shape();
  const auto parameter = [&](Port port) {
    if (!Quantized) return call.operand(port);
    return dequantizeAlong(builder, {call.input(port), call.input(port + 6), call.input(port + 11)}, -1);
  };
  const auto rows = [&](Port table, Value indices) {
    call.inputOfRank(table, 2);
    return gatherAlong(builder, parameter(table), indices, 0).value;
  };
  const Value at =
      !Quantized && call.hasInput(Positions) ? call.input(Positions) : positions(builder, DType::I32, shape[1], 1, 2);
  const Value words = rows(WordTable, call.input(Words));
  Value sum = builder.map(std::plus(), words, rows(PositionTable, at));
  if (call.hasInput(Segments)) sum = builder.map(std::plus(), sum, rows(SegmentTable, call.input(Segments)));

  const Value flags =
      call.hasInput(Flags) ? call.inputOfRank(Flags, 2) : filled(builder, shape, Scalar::ofInteger(DType::I32, 0));
  const Value ones = builder.map([](Expr flag) { return cast(DType::I32, equal(flag, 1)); }, flags);
  const Value lengths = builder.reshape(builder.reduce(ones, Combiner::Add, {1}), {shape[0]});
  return Values{normalizeRows(call, sum, parameter(Scale).value, parameter(Shift).value, true), lengths, sum};
}

constexpr Operator fusedLayerTable[] = {
    {"SimplifiedLayerNormalization", simplifiedNormalization, "axis epsilon stash_type"},
    {"com.microsoft.EmbedLayerNormalization", embedAndNormalize<false>, "epsilon mask_index_type"},
    {"com.microsoft.FusedConv", fusedConv,
     "activation activation_params auto_pad dilations group kernel_shape pads strides"},
    {"com.microsoft.FusedGemm", fusedGemm,
     "activation activation_alpha activation_beta activation_gamma alpha beta transA transB",
     "Not with Selu or ParametricSoftplus."},
    {"com.microsoft.FusedMatMul", fusedMatMul, "alpha transA transB transBatchA transBatchB"},
    {"com.microsoft.QEmbedLayerNormalization", embedAndNormalize<true>, "epsilon"},
    {"com.microsoft.SkipLayerNormalization", skipNormalization<true>, "epsilon"},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skipNormalization<false>, "epsilon"},
};

}  // namespace

OperatorTable fusedLayerOperators() { return fusedLayerTable; }

}  // namespace ingot::onnx
