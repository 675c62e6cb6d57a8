#include "import/block_product.h"

#include <bit>

#include "graph/reference/reference.h"
#include "graph/tensor_buffer.h"
#include "import/axes.h"

namespace ingot {
namespace {

static_assert(std::endian::native == std::endian::little, "four bytes of codes are taken for a word");

Tensor withDepthFirst(const Tensor& matrix, int depthAxis) {
  return depthAxis == 0 ? matrix : reference::transpose(matrix, {1, 0});
}

/// As uint8, and as one element if all are equal.
Tensor zerosOfCodes(const Tensor& zeros, int offset, int depthAxis) {
  const std::optional<Scalar> uniform = zeros.uniformValue();
  const Tensor matrix = uniform ? Tensor::filled({1, 1}, *uniform) : withDepthFirst(zeros, depthAxis);
  return Tensor::generate({DType::U8, matrix.shape()},
                          [&](int64_t i) { return Scalar::ofInteger(DType::U8, matrix.at(i).integer() + offset); });
}

}  // namespace

bool canPackBlocks(const GraphBuilder& builder, int64_t block, DType scales) {
  // Beyond this, a block's sum of whole numbers would not be exact in float32.
  constexpr int64_t longestBlock = 512;
  return !builder.isUpdatable() && block > 0 && block % 16 == 0 && block <= longestBlock &&
         (scales == DType::F32 || scales == DType::F16);
}

PackedBlocks packBlocks(const Tensor& integers, const Tensor& scales, const Tensor& zeros, int bits, int64_t block,
                        int depthAxis) {
  const int64_t depth = integers.shape()[depthAxis];
  const int64_t columns = integers.shape()[1 - depthAxis];
  const Dims strides = denseStrides(integers.shape());
  const int offset = isSignedInteger(integers.dtype()) ? 1 << (bits - 1) : 0;
  TensorBuffer codes({DType::U32, {scales.shape()[depthAxis] * block * bits / 32, columns}});
  for (int64_t k = 0; k < depth; ++k) {
    const std::byte* row = integers.data().data() + k * strides[depthAxis];
    const int64_t bit = k * bits;
    for (int64_t n = 0; n < columns; ++n) {
      const int code = (static_cast<int>(row[n * strides[1 - depthAxis]]) + offset) & ((1 << bits) - 1);
      codes.address(bit / 32 * columns + n)[bit % 32 / 8] |= static_cast<std::byte>(code << (bit % 8));
    }
  }
  return {bits, block, std::move(codes).finish(), withDepthFirst(scales, depthAxis),
          zerosOfCodes(zeros, offset, depthAxis)};
}

PackedBlocks adoptBlocks(const Tensor& bytes, const Tensor& scales, const Tensor& zeros, int bits, int64_t block) {
  const Tensor words({DType::U32, {scales.shape()[0], scales.shape()[1] * block * bits / 32}}, bytes.data());
  return {bits, block, withDepthFirst(words, 1), withDepthFirst(scales, 1), zerosOfCodes(zeros, 0, 1)};
}

Value multiplyByBlocks(GraphBuilder& builder, Value x, const PackedBlocks& weights, bool roundsInput) {
  Value rows = builder.cast(x.rank() == 1 ? insertAxis(builder, x, 0) : x, DType::F32);
  const int last = rows.rank() - 1;
  const int64_t missing = weights.scales.shape()[0] * weights.block - x.shape().back();
  if (missing > 0) rows = padAxis(builder, rows, last, 0, missing, Scalar::ofReal(DType::F32, 0));
  GraphBuilder::Values operands{rows};
  for (const Tensor& matrix : {weights.codes, weights.scales, weights.zeros})
    operands.push_back(builder.constant(matrix.reshaped(joined(Shape(last - 1, 1), matrix.shape()))));
  const op::BlockMatMul product{weights.bits, weights.block, roundsInput, Expr::argument(0, DType::F32)};
  const Value sums = builder.add(product, operands).result();
  return builder.cast(x.rank() == 1 ? builder.reshape(sums, {sums.shape().back()}) : sums, x.dtype());
}

}  // namespace ingot
