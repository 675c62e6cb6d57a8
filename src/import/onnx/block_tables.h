// Lookups in tables that are quantised in blocks, such as embeddings, which stay packed.
#pragma once

#include "import/onnx/operand.h"

namespace ingot::onnx {

/// The first `count` fields of `bits` along the last axis, from bytes that hold them from their low bits up.
Value unpackFields(GraphBuilder& builder, Value bytes, int64_t bits, int64_t count);

/// Gathers the table's integers and parameters, and dequantises only those. With `isPacked`, its integers are bytes as
/// `unpackFields` takes them, and the axis is not the last.
Value gatherFromBlocks(GraphBuilder& builder, const InBlocks& table, Value indices, int axis, bool isPacked = false);

}  // namespace ingot::onnx
