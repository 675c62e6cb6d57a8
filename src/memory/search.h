// The ways to fit an instance into a given height.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "memory/instance.h"

namespace ingot::memory {

/// The work that a search may still do. A step is about one visit to an item or a section.
class Budget {
 public:
  explicit Budget(int64_t steps) : left_(steps) {}

  int64_t left() const { return left_; }
  bool exhausted() const { return left_ <= 0; }
  void spend(int64_t steps) { left_ -= steps; }

  /// Runs `work` on a budget of at most `steps` out of this one.
  template <typename Work>
  auto lend(int64_t steps, Work&& work) {
    Budget part(std::min(steps, left_));
    left_ -= part.left_;
    auto result = work(part);
    left_ += part.left_;
    return result;
  }

 private:
  int64_t left_;
};

/// Luby's sequence for the lengths of the runs between restarts, from run 1 on: 1 1 2 1 1 2 4 1 1 2 1 1 2 4 8 ...
constexpr int64_t lubyLength(uint64_t run) {
  while (!std::has_single_bit(run + 1)) run -= std::bit_floor(run) - 1;
  return static_cast<int64_t>((run + 1) / 2);
}

struct Attempt {
  Fit fit = Fit::GaveUp;
  Offsets offsets;  ///< If it fits.
};

// Each of these needs a capacity of at least the instance's lower bound.

/// Places the items in order of time, forwards and then backwards, each at either end of a free range, and backtracks.
/// It is quick where few items are live at once, as in a chain of layers, but proves nothing.
Attempt fitBySweep(const Instance& instance, int64_t capacity, Budget& budget);

/// Stacks the items from the bottom up. It is exact, but only takes an instance without permitted overlaps.
Attempt fitBySkyline(const Instance& instance, int64_t capacity, uint64_t seed, Budget& budget);

/// Decides which of two items is the lower, pair by pair. It is exact for any instance, but slow on a dense one.
Attempt fitByOrdering(const Instance& instance, int64_t capacity, Budget& budget);

}  // namespace ingot::memory
