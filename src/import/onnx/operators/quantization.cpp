// A QLinear operator is imported as its float twin between DequantizeLinear and QuantizeLinear; see quantized.h.
#include "import/axes.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"
#include "import/onnx/quantized.h"

namespace ingot::onnx {
namespace {

/// Lays out a scale or a zero point as the attributes say.
Value againstInput(const Call& call, Value parameter) {
  return layOut(call.builder(), parameter, call.input(0), call.integer("axis", 1), call.integer("block_size", 0));
}

Results quantizeLinear(const Call& call) {
  GraphBuilder& builder = call.builder();
  const int64_t code = call.integer("output_dtype", 0);
  const ElementType type = code == 0 ? ElementType{DType::U8, 8} : elementTypeOfCode(code);
  if (type.bits < 8 || (call.hasInput(2) && call.operand(2).narrowBits)) {
    unsupported("integers narrower than a byte are supported only for weights");
  }
  const int64_t precision = call.integer("precision", 0);
  const Value scale = precision == 0 ? call.input(1) : builder.cast(call.input(1), dtypeOfCode(precision));
  return quantize(builder, call.operand(0), againstInput(call, scale),
                  againstInput(call, call.inputOrZero(2, type.dtype)));
}

Results dequantizeLinear(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  const int64_t code = call.integer("output_dtype", 0);
  const Value scale = code == 0 ? call.input(1) : builder.cast(call.input(1), dtypeOfCode(code));
  const Value zero = call.inputOrZero(2, x.dtype());
  Operand result = dequantize(builder, {x, againstInput(call, scale), againstInput(call, zero)});
  if (const int64_t block = call.integer("block_size", 0); block > 0 && scale.type().elements() > 1) {
    result.blocks = {
        {x, scale, zero}, wrapAxis(call.integer("axis", 1), x.rank()), block, call.operand(0).narrowBits.value_or(8)};
  }
  return result;
}

Results dynamicQuantizeLinear(const Call& call) {
  const auto [stored, scale, zero] = quantizeDynamically(call.builder(), call.input(0));
  return Values{stored, scale, zero};
}

/// The inputs from `first` on are a tensor, its scale and its zero point.
Operand realInput(const Call& call, int first, int64_t axis = 1) {
  GraphBuilder& builder = call.builder();
  const Value scale = widen(builder, call.input(first + 1));
  return dequantizeAlong(builder, {call.input(first), scale, call.optionalInput(first + 2)}, axis);
}

/// The inputs from `first` on are the output's scale and zero point.
Value storedOutput(const Call& call, const Operand& real, int first, DType dtype) {
  GraphBuilder& builder = call.builder();
  return quantize(builder, real, layOut(builder, widen(builder, call.input(first)), real.value, -2),
                  layOut(builder, call.inputOrZero(first + 1, dtype), real.value, -2));
}

Value storedOutput(const Call& call, const Operand& real, int first) {
  return storedOutput(call, real, first, call.input(0).dtype());
}

/// The scale of an int32 bias is the product of those in inputs 1 and 4.
Operand realBias(const Call& call, int index) {
  if (!call.hasInput(index)) return {};
  GraphBuilder& builder = call.builder();
  const auto list = [&](int scale) { return alongAxis(builder, widen(builder, call.input(scale)), 0, 1); };
  return builder.map([](Expr bias, Expr a, Expr b) { return cast(a.dtype(), bias) * (a * b); }, call.input(index),
                     list(1), list(4));
}

Results qLinearConv(const Call& call) {
  return storedOutput(call, call.delegate("Conv", {realInput(call, 0), realInput(call, 3, 0), realBias(call, 8)}), 6);
}

Results qLinearMatMul(const Call& call) {
  return storedOutput(call, call.delegate("MatMul", {realInput(call, 0, -2), realInput(call, 3, -1)}), 6);
}

Results qGemm(const Call& call) {
  Operand bias = realBias(call, 6);
  if (const double alpha = call.real("alpha", 1); bias && alpha != 1) {
    bias = call.builder().map([&](Expr x) { return x * alpha; }, bias.value);
  }
  const Operand result =
      call.delegate("Gemm", {realInput(call, 0), realInput(call, 3, call.isNonZero("transB") ? 0 : 1), bias});
  return call.hasInput(7) ? storedOutput(call, result, 7) : result;
}

/// The two factors are inputs 0 and 1, and their zero points 2 and 3.
Value integerProduct(const Call& call, std::string_view type, std::array<int64_t, 2> zeroAxes) {
  GraphBuilder& builder = call.builder();
  Operands factors;
  for (int i = 0; i < 2; ++i) {
    const Value x = call.input(i);
    if (!isInteger(x.dtype()) || sizeOf(x.dtype()) != 1) invalid("input {} is {}, not 8-bit", i, toString(x.type()));
    const Value zero = layOut(builder, call.inputOrZero(2 + i, x.dtype()), x, zeroAxes[i]);
    factors.push_back(dequantize(builder, {x, builder.constant(Scalar::ofReal(DType::F32, 1)), zero}));
  }
  const Value sums = call.delegate(type, factors).integerSum;
  if (!sums) unsupported("with these zero points, its inputs cannot have lengths that vary");
  return builder.cast(sums, DType::I32);
}

Results convInteger(const Call& call) { return integerProduct(call, "Conv", {1, 0}); }
Results matMulInteger(const Call& call) { return integerProduct(call, "MatMul", {-2, -1}); }

std::string_view floatTwin(const Call& call) { return call.type().substr(std::string_view("QLinear").size()); }

Results qLinearUnary(const Call& call) {
  return storedOutput(call, call.delegate(floatTwin(call), {realInput(call, 0)}), 3);
}

Results qLinearBinary(const Call& call) {
  return storedOutput(call, call.delegate(floatTwin(call), {realInput(call, 0), realInput(call, 3)}), 6);
}

Results qLinearPool(const Call& call) {
  if (!call.flag("channels_last")) return qLinearUnary(call);
  GraphBuilder& builder = call.builder();
  call.inputOfMinimumRank(0, 3);
  const Operand x =
      rearrange(builder, realInput(call, 0), [&](Value stored) { return channelsFirst(builder, stored); });
  return channelsLast(builder, storedOutput(call, call.delegate(floatTwin(call), {x}), 3));
}

Results qLinearConcat(const Call& call) {
  Operands parts = {realInput(call, 2)};
  for (int first = 5; first < call.inputCount(); first += 3) parts.push_back(realInput(call, first));
  return storedOutput(call, call.delegate("Concat", parts), 0, call.input(2).dtype());
}

Results qLinearWhere(const Call& call) {
  const Operand chosen = call.delegate("Where", {call.operand(0), realInput(call, 1), realInput(call, 4)});
  return storedOutput(call, chosen, 7, call.input(1).dtype());
}

constexpr Operator quantizedTable[] = {
    {"ConvInteger", convInteger, convolutionAttributes},
    {"DequantizeLinear", dequantizeLinear, "axis>=13 block_size>=21 output_dtype>=23",
     "Integers only. Those of 2 and 4 bits must be initializers."},
    {"DynamicQuantizeLinear", dynamicQuantizeLinear},
    {"MatMulInteger", matMulInteger},
    {"QLinearConv", qLinearConv, convolutionAttributes},
    {"QLinearMatMul", qLinearMatMul},
    {"QuantizeLinear", quantizeLinear, "axis>=13 block_size>=21 output_dtype>=21 precision>=23 saturate>=19",
     "To integers of 8 or 16 bits."},
    {"com.microsoft.DequantizeLinear", dequantizeLinear, "axis"},
    {"com.microsoft.QGemm", qGemm, "alpha transA transB"},
    {"com.microsoft.QLinearAdd", qLinearBinary},
    {"com.microsoft.QLinearAveragePool", qLinearPool,
     "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides"},
    {"com.microsoft.QLinearConcat", qLinearConcat, "axis"},
    {"com.microsoft.QLinearGlobalAveragePool", qLinearPool, "channels_last"},
    {"com.microsoft.QLinearLeakyRelu", qLinearUnary, "alpha"},
    {"com.microsoft.QLinearMul", qLinearBinary},
    {"com.microsoft.QLinearSigmoid", qLinearUnary},
    {"com.microsoft.QLinearSoftmax", qLinearUnary, "axis opset"},
    {"com.microsoft.QLinearWhere", qLinearWhere},
    {"com.microsoft.QuantizeLinear", quantizeLinear, "axis"},
};

}  // namespace

OperatorTable quantizedOperators() { return quantizedTable; }

}  // namespace ingot::onnx
