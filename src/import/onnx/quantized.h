// Keeps quantised tensors in integers from DequantizeLinear to QuantizeLinear; see `Operand`.
#pragma once

#include <functional>

#include "import/onnx/operand.h"

namespace ingot::onnx {

/// Lays out a scale or a zero point against `x`: one for the tensor, one for each position on an axis, or one for each
/// block of positions.
Value layOut(GraphBuilder& builder, Value parameter, Value x, int64_t axis, int64_t block = 0);

/// The result has the scale's type.
Operand dequantize(GraphBuilder& builder, const Dequantized& source);
/// For parameters that have yet to be laid out. The zero point may be null.
Operand dequantizeAlong(GraphBuilder& builder, const Dequantized& source, int64_t axis);

/// `scale` and `zero` are as in `Dequantized`. The result has the zero point's type.
Value quantize(GraphBuilder& builder, const Operand& x, Value scale, Value zero);
/// To uint8, with a range that just holds zero and all the elements.
Dequantized quantizeDynamically(GraphBuilder& builder, Value x);

/// Applies something that only moves or picks elements, to the stored integers where it can.
Operand rearrange(GraphBuilder& builder, const Operand& x, const std::function<Value(Value)>& move);

/// Gathers the stored integers, with their scales if those vary, so that an embedding table is never widened.
Operand gatherAlong(GraphBuilder& builder, const Operand& x, Value indices, int axis);

using Summer = std::function<Value(Value, DType accumulator)>;
/// Applies `sum`, which adds `count` terms along the axes: to the stored integers, if they have 8 or 16 bits and one
/// scale along those. The result is a float.
Value sumOver(GraphBuilder& builder, const Operand& x, const Dims& axes, const Summer& sum, Value count);

/// Whether both are dequantised with one known scale and zero point.
bool sameQuantization(GraphBuilder& builder, const Operand& a, const Operand& b);

}  // namespace ingot::onnx
