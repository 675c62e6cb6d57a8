// ONNX Runtime's matrix products of quantised weights that give floats.
#include "import/axes.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/quantized.h"
#include "support/arithmetic.h"

namespace ingot::onnx {
namespace {

Value biasedProduct(const Call& call, const Operand& x, const Operand& weights, int biasIndex) {
  const Value product = call.delegate("MatMul", {x, weights}).value;
  return call.hasInput(biasIndex) ? call.builder().map(std::plus(), product, call.input(biasIndex)) : product;
}

Results matMulIntegerToFloat(const Call& call) {
  const auto factor = [&](int index) {
    const Dequantized source{call.input(index), call.input(2 + index), call.optionalInput(4 + index)};
    return dequantizeAlong(call.builder(), source, -1);
  };
  const Operand x = factor(0);
  return biasedProduct(call, x, factor(1), 6);
}

Results dynamicQuantizeMatMul(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Operand x = dequantize(builder, quantizeDynamically(builder, call.input(0)));
  return biasedProduct(call, x, dequantizeAlong(builder, {call.input(1), call.input(2), call.optionalInput(3)}, -1), 4);
}

/// [rows, count], from bytes that hold the fields from their low bits up. Each row starts in a new byte.
Value unpackFields(GraphBuilder& builder, Value packed, int64_t bits, int64_t rows, int64_t count) {
  if (packed.dtype() != DType::U8) invalid("packed integers cannot be {}", toString(packed.type()));
  const int64_t perByte = 8 / bits;
  const Value bytes = builder.reshape(packed, {rows, ceilDiv(count, perByte), 1});
  const Value fields = builder.map([&](Expr byte, Expr i) { return (byte >> (i * bits)) & ((1 << bits) - 1); }, bytes,
                                   positions(builder, DType::U8, perByte, 2, 3));
  return builder.sliceAxis(mergeAxes(builder, fields, 1, 3), 1, 0, count);
}

Results matMulNBits(const Call& call) {
  GraphBuilder& builder = call.builder();
  const int64_t bits = call.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) unsupported("weights of {} bits are not supported", bits);
  if (call.hasInput(4) || call.isNonZero("weight_prepacked")) unsupported("reordered weights are not supported");
  const int64_t depth = call.count("K");
  const int64_t columns = call.count("N");
  const int64_t block = call.count("block_size");
  const int64_t blocks = ceilDiv(depth, block);
  const auto perBlock = [&](Value x) { return builder.reshape(x, {columns, blocks, 1}); };

  Value zeros = builder.constant(Scalar::ofInteger(DType::U8, 1 << (bits - 1)));
  if (call.hasInput(3)) {
    const Value given = call.input(3);
    zeros = perBlock(isFloat(given.dtype()) ? given : unpackFields(builder, given, bits, columns, blocks));
  }
  const Value stored =
      builder.reshape(unpackFields(builder, call.input(1), bits, columns, blocks * block), {columns, blocks, block});
  const auto real = [](Expr x, Expr zero, Expr scale) {
    return (cast(scale.dtype(), x) - cast(scale.dtype(), zero)) * scale;
  };
  const Value rows = mergeAxes(builder, builder.map(real, stored, zeros, perBlock(call.input(2))), 1, 3);
  return biasedProduct(call, call.operand(0), builder.transpose(builder.sliceAxis(rows, 1, 0, depth), {1, 0}), 5);
}

constexpr Operator quantizedWeightTable[] = {
    {"com.microsoft.DynamicQuantizeMatMul", dynamicQuantizeMatMul},
    {"com.microsoft.MatMulIntegerToFloat", matMulIntegerToFloat},
    {"com.microsoft.MatMulNBits", matMulNBits, "K N accuracy_level bits block_size weight_prepacked",
     "2, 4 or 8 bits, without `g_idx`. The weights become floats."},
};

}  // namespace

OperatorTable quantizedWeightOperators() { return quantizedWeightTable; }

}  // namespace ingot::onnx
