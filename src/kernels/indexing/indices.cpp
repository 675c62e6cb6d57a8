#include "kernels/indexing/indices.h"

#include <algorithm>

namespace ingot {
namespace {

bool areDistinct(std::vector<int64_t> values) {
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) == values.end();
}

}  // namespace

Indices::Indices(Value indices, int64_t extent, Repeats repeats, Kernel& kernel)
    : shape_(indices.shape()), extent_(extent) {
  const Tensor* known = indices.constant();
  areInRange_ = known && std::ranges::all_of(known->integers(), [&](int64_t i) { return i >= 0 && i < extent; });
  if (areInRange_ &&
      (repeats == Repeats::InAnyOrder || (repeats == Repeats::KeepTheirOrder && areDistinct(known->integers())))) {
    pattern_ = findIndexPattern(*known);
    if (pattern_) return;
  }
  const DType narrowest = extent <= 1 << 8 ? DType::U8 : extent <= 1 << 16 ? DType::U16 : DType::I32;
  input_ = areInRange_ && extent <= INT32_MAX ? kernel.addInput(known->converted(narrowest)) : kernel.addInput(indices);
}

Val Indices::loadChecked(Val pointer) const {
  const Val index = load(pointer);
  if (!areInRange_) {
    const int64_t last = std::min(extent_ - 1, Scalar::highest(index.dtype()).integer());
    pointer.builder->failIf((index < 0) | (index > last));
  }
  return convert(index, pointer.builder->target().indexType);
}

}  // namespace ingot
