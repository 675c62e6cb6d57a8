#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace ingot {

/// A user's array may leave out, or add, leading extents of 1.
inline bool equalButForLeadingOnes(std::span<const int64_t> a, std::span<const int64_t> b) {
  const auto start = [](auto shape) { return std::ranges::find_if(shape, [](int64_t extent) { return extent != 1; }); };
  return std::equal(start(a), a.end(), start(b), b.end());
}

}  // namespace ingot
