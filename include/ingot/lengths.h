// Extents that are known only when a bundle runs.
#pragma once

#include <cstdint>
#include <string>

namespace ingot {

/// Both ends count.
struct LengthRange {
  int64_t least = 1;
  int64_t most = 1;
};

/// An axis of which only the first part is valid. The tensor's shape has its largest extent.
struct VaryingAxis {
  int axis = 0;
  /// The bundle's int32 scalar that holds the extent: an input for an input, an output for an output, or a state.
  std::string length;
  int64_t least = 0;

  bool operator==(const VaryingAxis&) const = default;
};

}  // namespace ingot
