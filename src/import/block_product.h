// Products with weights that have a scale for each block along the sum.
#pragma once

#include "graph/builder.h"

namespace ingot {

/// The constants of an `op::BlockMatMul`, as matrices with a column for each output.
struct PackedBlocks {
  int bits = 4;
  int64_t block = 0;
  Tensor codes;
  Tensor scales;
  Tensor zeros;
};

/// Whether weights in such blocks can stay packed. If not, the importer multiplies by floats.
bool canPackBlocks(const GraphBuilder& builder, int64_t block, DType scales);

/// From a matrix of int8 or uint8 that fit `bits`, whose blocks lie along `depthAxis`. `scales` has an element for each
/// block, and `zeros`, of the matrix's type, has as many or just one.
PackedBlocks packBlocks(const Tensor& integers, const Tensor& scales, const Tensor& zeros, int bits, int64_t block,
                        int depthAxis);
/// From bytes[N, ...] that hold the codes from their low bits up, in whole blocks. `scales` is [N, blocks], and so is
/// `zeros`, unless it has one element.
PackedBlocks adoptBlocks(const Tensor& bytes, const Tensor& scales, const Tensor& zeros, int bits, int64_t block);

/// x[..., K] gives [..., N] of the same type. K may fall short of the last block's end.
Value multiplyByBlocks(GraphBuilder& builder, Value x, const PackedBlocks& weights, bool roundsInput = false);

}  // namespace ingot
