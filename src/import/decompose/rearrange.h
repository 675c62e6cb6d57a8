#pragma once

#include <cstdint>

#include "graph/builder.h"

namespace ingot {

/// Repeats the whole of `x` along each axis.
Value tile(GraphBuilder& builder, Value x, const Dims& repeats);

/// How the pixels of a block share the deep tensor's channel axis.
enum class BlockOrder : uint8_t {
  PixelMajor,    ///< [row, column, channel]: TFLite's order, and ONNX's "DCR".
  ChannelMajor,  ///< [channel, row, column]: ONNX's "CRD".
};

/// [N, H, W, block * block * C] to [N, H * block, W * block, C].
Value depthToSpace(GraphBuilder& builder, Value x, int64_t block, BlockOrder order = BlockOrder::PixelMajor);
/// The inverse of `depthToSpace`.
Value spaceToDepth(GraphBuilder& builder, Value x, int64_t block, BlockOrder order = BlockOrder::PixelMajor);

}  // namespace ingot
