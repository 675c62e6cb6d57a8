#include "kernels/indexing/index_pattern.h"

namespace ingot {

std::optional<IndexPattern> findIndexPattern(const Tensor& indices) {
  if (indices.elements() == 0) return std::nullopt;
  const std::vector<int64_t> values = indices.integers();
  IndexPattern pattern{values[0], {}};
  // The loops so far explain the first `block` values, and the next one repeats those with a shift.
  int64_t block = 1;
  for (int axis = indices.type().rank() - 1; axis >= 0; --axis) {
    for (int64_t covered = 1, extent = indices.shape()[axis]; covered < extent;) {
      const int64_t step = values[block] - values[0];
      int64_t end = block;
      while (end < block * (extent / covered) && values[end] - values[end - block] == step) ++end;
      int64_t trips = end / block;
      while (extent / covered % trips != 0) --trips;
      if (trips == 1) return std::nullopt;
      pattern.loops.push_back({trips, step, covered, axis});
      covered *= trips;
      block *= trips;
    }
  }
  return pattern;
}

}  // namespace ingot
