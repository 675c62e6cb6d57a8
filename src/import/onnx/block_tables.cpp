#include "import/onnx/block_tables.h"

#include "graph/tensor_buffer.h"
#include "import/axes.h"
#include "import/onnx/known_uniform.h"
#include "import/onnx/quantized.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot::onnx {
namespace {

Tensor packFields(const Tensor& fields, int bits) {
  const int64_t count = fields.shape().back();
  const int64_t bytesOfRow = ceilDiv(count * bits, 8);
  TensorBuffer bytes({DType::U8, replaced(fields.shape(), fields.type().rank() - 1, bytesOfRow)});
  for (int64_t i = 0; i < fields.elements(); ++i) {
    const int64_t bit = i % count * bits;
    *bytes.address(i / count * bytesOfRow + bit / 8) |= (fields.data().data()[i] << (8 - bits)) >> (8 - bits - bit % 8);
  }
  return std::move(bytes).finish();
}

Value gatherNarrow(GraphBuilder& builder, Value table, int bits, Value indices, int axis) {
  if (bits == 8 || axis + 1 == table.rank() || !table.constant() || builder.isUpdatable())
    return builder.gather(table, indices, axis);
  const Value bytes = builder.gather(builder.constant(packFields(*table.constant(), bits)), indices, axis);
  // The shifts bring back the sign.
  return builder.map([&](const Expr& field) { return (cast(table.dtype(), field) << (8 - bits)) >> (8 - bits); },
                     unpackFields(builder, bytes, bits, table.shape().back()));
}

}  // namespace

Value unpackFields(GraphBuilder& builder, Value bytes, int64_t bits, int64_t count) {
  if (bytes.dtype() != DType::U8) invalid("packed integers cannot be {}", toString(bytes.type()));
  const int rank = bytes.rank();
  const Value fields =
      builder.map([&](Expr byte, Expr i) { return (byte >> (i * bits)) & ((1 << bits) - 1); },
                  insertAxis(builder, bytes, rank), positions(builder, DType::U8, 8 / bits, rank, rank + 1));
  return builder.sliceAxis(mergeAxes(builder, fields, rank - 1, rank + 1), rank - 1, 0, count);
}

Value gatherFromBlocks(GraphBuilder& builder, const InBlocks& table, Value indices, int axis, bool isPacked) {
  const auto [stored, scale, zero] = table.source;
  if (scale.rank() != stored.rank())
    invalid("scales of {} do not suit {}", toString(scale.type()), toString(stored.type()));
  const Value integers = isPacked ? unpackFields(builder, builder.gather(stored, indices, axis), table.bits,
                                                 stored.shape().back() * 8 / table.bits)
                                  : gatherNarrow(builder, stored, table.bits, indices, axis);
  const auto parameter = [&](Value all) {
    if (const std::optional<Scalar> uniform = knownUniform(builder, all)) return builder.constant(*uniform);
    if (axis == table.axis)
      return builder.gather(all, builder.map([&](const Expr& index) { return index / table.size; }, indices), axis);
    const int blockAxis = table.axis < axis ? table.axis : table.axis + indices.rank() - 1;
    return layOut(builder, builder.gather(all, indices, axis), integers, blockAxis, table.size);
  };
  const Value scales = parameter(scale);
  return dequantize(builder, {integers, scales, parameter(zero)}).value;
}

}  // namespace ingot::onnx
