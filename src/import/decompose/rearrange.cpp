#include "import/decompose/rearrange.h"

#include "support/error.h"

namespace ingot {

Value tile(GraphBuilder& builder, Value x, const Dims& repeats) {
  if (std::ssize(repeats) != x.rank()) invalid("the repeats {} do not suit {}", toString(repeats), toString(x.type()));
  Shape single;
  Shape repeated;
  Shape result;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t extent = x.shape()[axis];
    result.push_back(elementCount({repeats[axis], extent}));
    if (repeats[axis] != 1) {
      single.push_back(1);
      repeated.push_back(repeats[axis]);
    }
    if (extent != 1) {
      single.push_back(extent);
      repeated.push_back(extent);
    }
  }
  return builder.reshape(builder.broadcast(builder.reshape(x, single), repeated), result);
}

Value depthToSpace(GraphBuilder& builder, Value x, int64_t block, BlockOrder order) {
  const Shape& shape = x.shape();
  if (x.rank() != 4 || block < 1 || shape[3] % elementCount({block, block}) != 0) {
    invalid("the channels of {} do not divide into blocks of {} by {}", toString(x.type()), block, block);
  }
  const int64_t channels = shape[3] / (block * block);
  const Value blocks =
      order == BlockOrder::PixelMajor
          ? builder.transpose(builder.reshape(x, {shape[0], shape[1], shape[2], block, block, channels}),
                              {0, 1, 3, 2, 4, 5})
          : builder.transpose(builder.reshape(x, {shape[0], shape[1], shape[2], channels, block, block}),
                              {0, 1, 4, 2, 5, 3});
  return builder.reshape(blocks, {shape[0], shape[1] * block, shape[2] * block, channels});
}

Value spaceToDepth(GraphBuilder& builder, Value x, int64_t block, BlockOrder order) {
  const Shape& shape = x.shape();
  if (x.rank() != 4 || block < 1 || shape[1] % block != 0 || shape[2] % block != 0) {
    invalid("the image {} does not divide into blocks of {} by {}", toString(x.type()), block, block);
  }
  const int64_t height = shape[1] / block;
  const int64_t width = shape[2] / block;
  const Value blocks = builder.reshape(x, {shape[0], height, block, width, block, shape[3]});
  const Dims permutation = order == BlockOrder::PixelMajor ? Dims{0, 1, 3, 2, 4, 5} : Dims{0, 1, 3, 5, 2, 4};
  return builder.reshape(builder.transpose(blocks, permutation),
                         {shape[0], height, width, elementCount({block, block, shape[3]})});
}

}  // namespace ingot
