#pragma once

#include <cstdint>
#include <optional>

#include "graph/types.h"

namespace ingot {

/// Only the last `rows` rows along `axis` exist: row r lies where row r % rows would.
struct Ring {
  int axis = 0;
  int64_t rows = 0;

  bool operator==(const Ring&) const = default;
};

/// What a kernel asks of a tensor's layout, from the least to the most.
enum class LayoutNeed : uint8_t { Any, DenseLastAxis, DenseLastTwoAxes, Dense };

/// Where a tensor's elements lie: element i is sum(i * strides) elements from the first. A stride may be 0 or negative,
/// and means nothing along an axis of extent 1.
struct Layout {
  TensorType type;
  Dims strides;
  std::optional<Ring> ring;

  static Layout dense(TensorType type);

  bool meets(LayoutNeed need) const;
  /// The same elements in the same order under another shape, if strides can express that.
  std::optional<Layout> reshaped(const Shape& shape) const;
  Layout transposed(const Dims& permutation) const;
  /// To a shape of the same rank.
  Layout broadcast(const Shape& shape) const;

  bool operator==(const Layout&) const = default;
};

}  // namespace ingot
