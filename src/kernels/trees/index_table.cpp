#include "kernels/trees/index_table.h"

#include <algorithm>
#include <bit>

namespace ingot {

DType narrowestUnsigned(uint64_t largest) {
  const auto bytes = static_cast<unsigned>(std::bit_width(largest | 1) + 7) / 8;
  return unsignedIntegerOfSize(static_cast<int>(std::bit_ceil(bytes)));
}

Tensor indexTable(const Dims& values) {
  return Tensor::ofIntegers({narrowestUnsigned(std::ranges::max(values)), {std::ssize(values)}}, values);
}

Val loadIndex(Val pointer) { return convert(load(pointer), pointer.builder->target().indexType); }

}  // namespace ingot
