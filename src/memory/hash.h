#pragma once

#include <cstdint>

namespace ingot::memory {

/// Spreads every bit of both arguments over the result. It also serves as a random source that is the same everywhere.
constexpr uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t x = (a + 0x9e3779b97f4a7c15) * 0xd6e8feb86659fd93;
  x = ((x ^ (x >> 32)) + b) * 0xd6e8feb86659fd93;
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93;
  return x ^ (x >> 32);
}

}  // namespace ingot::memory
