#pragma once

#include <cstdint>

namespace ingot {

/// For any `a` and a positive `b`.
constexpr int64_t floorDiv(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr int64_t ceilDiv(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }
constexpr int64_t roundUp(int64_t a, int64_t b) { return ceilDiv(a, b) * b; }
constexpr int64_t roundDown(int64_t a, int64_t b) { return floorDiv(a, b) * b; }

}  // namespace ingot
