// ONNX Runtime's operators that give floats from quantised weights.
#include "import/axes.h"
#include "import/block_product.h"
#include "import/decompose/indexing.h"
#include "import/onnx/block_tables.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/quantized.h"
#include "support/arithmetic.h"

namespace ingot::onnx {
namespace {

Value biasedProduct(const Call& call, const Operand& x, const Operand& weights, int biasIndex) {
  return plusInput(call, call.delegate("MatMul", {x, weights}).value, biasIndex);
}

Results matMulIntegerToFloat(const Call& call) {
  // ONNX Runtime's optimiser leaves the scales in the order in which the model multiplied them.
  const bool areSwapped = call.input(2).rank() > 0 && call.input(2).shape().back() > 1;
  const auto factor = [&](int index) {
    const Dequantized source{call.input(index), call.input(areSwapped ? 3 - index : 2 + index),
                             call.optionalInput(4 + index)};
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

/// [rows, count], from bytes in which each row starts anew.
Value unpackRows(GraphBuilder& builder, Value packed, int64_t bits, int64_t rows, int64_t count) {
  return unpackFields(builder, builder.reshape(packed, {rows, ceilDiv(count * bits, 8)}), bits, count);
}

int bitsOf(const Call& call) {
  const int64_t bits = call.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) unsupported("weights of {} bits are not supported", bits);
  return static_cast<int>(bits);
}

/// Null unless the weights can stay packed. `scales` is [N, blocks, 1], and so is `zeros`, unless it is a scalar.
Value packedProduct(const Call& call, int bits, int64_t block, Value scales, Value zeros) {
  GraphBuilder& builder = call.builder();
  const Value x = call.inputOfMinimumRank(0, 1);
  if (!canPackBlocks(builder, block, scales.dtype()) || zeros.dtype() != DType::U8 || x.dtype() != scales.dtype() ||
      x.shape().back() != call.count("K") || scales.type().elements() == 0) {
    return {};
  }
  const Shape matrix = part(scales.shape(), 0, 2);
  const std::optional<Tensor> bytes = builder.evaluate(call.input(1));
  const std::optional<Tensor> factors = builder.evaluate(builder.reshape(scales, matrix));
  const std::optional<Tensor> offsets = builder.evaluate(zeros.rank() == 0 ? zeros : builder.reshape(zeros, matrix));
  if (!bytes || !factors || !offsets) return {};
  if (bytes->dtype() != DType::U8 || bytes->elements() != factors->elements() * (block * bits / 8)) return {};
  constexpr int64_t levelOfInt8 = 4;
  return multiplyByBlocks(builder, x, adoptBlocks(*bytes, *factors, *offsets, bits, block),
                          call.integer("accuracy_level", 0) == levelOfInt8);
}

Results matMulNBits(const Call& call) {
  GraphBuilder& builder = call.builder();
  const int bits = bitsOf(call);
  if (call.hasInput(4) || call.isNonZero("weight_prepacked")) unsupported("reordered weights are not supported");
  const int64_t depth = call.count("K");
  const int64_t columns = call.count("N");
  const int64_t block = call.count("block_size");
  const int64_t blocks = ceilDiv(depth, block);
  const auto perBlock = [&](Value x) { return builder.reshape(x, {columns, blocks, 1}); };

  Value zeros = builder.constant(Scalar::ofInteger(DType::U8, 1 << (bits - 1)));
  if (call.hasInput(3)) {
    const Value given = call.input(3);
    zeros = perBlock(isFloat(given.dtype()) ? given : unpackRows(builder, given, bits, columns, blocks));
  }
  if (const Value product = packedProduct(call, bits, block, perBlock(call.input(2)), zeros))
    return plusInput(call, product, 5);

  const Value stored =
      builder.reshape(unpackRows(builder, call.input(1), bits, columns, blocks * block), {columns, blocks, block});
  const auto real = [](Expr x, Expr zero, Expr scale) {
    return (cast(scale.dtype(), x) - cast(scale.dtype(), zero)) * scale;
  };
  const Value rows = mergeAxes(builder, builder.map(real, stored, zeros, perBlock(call.input(2))), 1, 3);
  return biasedProduct(call, call.operand(0), builder.transpose(builder.sliceAxis(rows, 1, 0, depth), {1, 0}), 5);
}

/// A table of uint8 is packed as the weights of `MatMulNBits` are.
Results gatherBlockQuantized(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value data = call.inputOfMinimumRank(0, 1);
  const Value scales = call.inputOfRank(2, data.rank());
  const int last = data.rank() - 1;
  const int axis = wrapAxis(call.integer("gather_axis", 0), data.rank());
  const bool isPacked = !call.operand(0).narrowBits;
  InBlocks table{.axis = wrapAxis(call.integer("quantize_axis", 1), data.rank()),
                 .size = call.count("block_size", 128),
                 .bits = call.operand(0).narrowBits.value_or(bitsOf(call))};
  if (isPacked && (table.axis != last || axis == last))
    invalid("bytes must be packed along the last axis, and gathered along another");
  const int64_t blocks = ceilDiv(data.shape()[table.axis] * (isPacked ? 8 / table.bits : 1), table.size);
  if (scales.shape() != replaced(data.shape(), table.axis, blocks))
    invalid("scales of {} do not suit blocks of {} in {}", toString(scales.type()), table.size, toString(data.type()));

  Value zeros = builder.constant(Scalar::ofInteger(data.dtype(), isPacked ? 1 << (table.bits - 1) : 0));
  if (call.hasInput(3)) {
    zeros = call.inputOfRank(3, data.rank());
    if (isPacked) zeros = unpackFields(builder, zeros, table.bits, blocks);
    if (zeros.shape() != scales.shape())
      invalid("zero points of {} do not suit the scales", toString(call.input(3).type()));
  }
  table.source = {data, scales, zeros};
  return gatherFromBlocks(builder, table, wrapNegativeIndices(builder, call.input(1), {data.shape()[axis]}), axis,
                          isPacked);
}

constexpr Operator quantizedWeightTable[] = {
    {"com.microsoft.GatherBlockQuantized", gatherBlockQuantized, "bits block_size gather_axis quantize_axis"},
    {"com.microsoft.DynamicQuantizeMatMul", dynamicQuantizeMatMul},
    {"com.microsoft.MatMulIntegerToFloat", matMulIntegerToFloat},
    {"com.microsoft.MatMulNBits", matMulNBits, "K N accuracy_level bits block_size weight_prepacked",
     "2, 4 or 8 bits, without `g_idx`. The weights [stay packed](models.md#weights-in-blocks)."},
};

}  // namespace

OperatorTable quantizedWeightOperators() { return quantizedWeightTable; }

}  // namespace ingot::onnx
