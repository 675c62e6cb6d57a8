// The ways to fit an instance into a given height.
#pragma once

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
    Budget part(steps < left_ ? steps : left_);
    left_ -= part.left_;
    auto result = work(part);
    left_ += part.left_;
    return result;
  }

 private:
  int64_t left_;
};

struct Attempt {
  Fit fit = Fit::GaveUp;
  Offsets offsets;  ///< If it fits.
};

/// Places the items in order of time, forwards and then backwards, each at either end of a free range, and backtracks.
/// It is quick where few items are live at once, as in a chain of layers, but proves nothing.
Attempt fitBySweep(const Instance& instance, int64_t capacity, Budget& budget);

}  // namespace ingot::memory
