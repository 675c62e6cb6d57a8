#pragma once

#include <optional>
#include <vector>

#include "graph/tensor.h"

namespace ingot {

/// Constant indices that nested loops produce, as those of an unfolding, an upsampling or a slice do.
struct IndexPattern {
  struct Loop {
    int64_t trips = 0;
    /// What a trip adds to the index.
    int64_t indexStep = 0;
    /// A trip moves this far along that axis of the indices.
    int64_t positionStep = 0;
    int axis = 0;
  };

  int64_t first = 0;
  std::vector<Loop> loops;
};

/// Nothing if the indices are empty or follow no pattern. They must not be negative.
std::optional<IndexPattern> findIndexPattern(const Tensor& indices);

}  // namespace ingot
