#include "import/bfloat16.h"

#include <bit>
#include <cstring>

#include "graph/tensor_buffer.h"

namespace ingot {

Tensor widenBfloat16(const Tensor& bits) {
  static_assert(std::endian::native == std::endian::little, "the upper half comes second");
  TensorBuffer floats({DType::F32, bits.shape()});
  for (int64_t i = 0, count = bits.elements(); i < count; ++i)
    std::memcpy(floats.address(i) + 2, bits.data().data() + 2 * i, 2);
  return std::move(floats).finish();
}

Expr roundToBfloat16(const Expr& x) {
  const Expr wide = cast(DType::F32, x);
  const Expr bits = bitcast(DType::U32, wide);
  const Expr rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16 << 16;
  return select(equal(wide, wide), bitcast(DType::F32, rounded), wide);
}

}  // namespace ingot
