#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <span>

namespace ingot {

constexpr bool hostIsBigEndian = std::endian::native == std::endian::big;

inline void swapByteOrder(std::span<std::byte> elements, int elementBytes) {
  for (size_t at = 0; at < elements.size(); at += elementBytes)
    std::ranges::reverse(elements.subspan(at, elementBytes));
}

}  // namespace ingot
