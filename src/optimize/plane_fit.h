// Finds a cheap formula for a table of two arguments whose entries are a plane, rounded and clamped.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace ingot::passes {

struct Staircase {
  /// Of each argument: its least value, the number of its values, and about what one more adds to the result.
  std::array<int64_t, 2> first{};
  std::array<int64_t, 2> count{};
  std::array<double, 2> slopes{};
  /// The clamp's limits.
  int64_t low = 0;
  int64_t high = 0;
  /// Results may round otherwise below this one than above it.
  int64_t zero = 0;
  /// With the second argument innermost.
  std::vector<int16_t> results;
};

/// t = a * factors[0] + b * factors[1] + offset, less `drop` if t is below (zero << shift) + drop. The result is
/// t >> shift, clamped. An int32 holds t, and also t - (zero << shift) if there is a drop.
struct Plane {
  std::array<int64_t, 2> factors{};
  int64_t offset = 0;
  int64_t drop = 0;
  int shift = 0;
};

/// Gives every result exactly, without a drop if it can. The search is bounded, and may fail.
std::optional<Plane> fitPlane(const Staircase& table);

}  // namespace ingot::passes
