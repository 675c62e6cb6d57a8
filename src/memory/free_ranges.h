#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "memory/instance.h"
#include "support/arithmetic.h"

namespace ingot::memory {

/// The offsets that placed items leave to one more.
class FreeRanges {
 public:
  explicit FreeRanges(const Instance& instance) : instance_(instance) {}

  void startFor(int item) {
    item_ = item;
    blocked_.clear();
  }

  void avoid(int other, int64_t offset) {
    const int64_t lastBelow = offset - instance_.clearance(item_, other);
    const int64_t firstAbove = offset + instance_.clearance(other, item_);
    if (lastBelow + 1 < firstAbove) blocked_.emplace_back(lastBelow, firstAbove);
  }

  /// Calls `visit(lowest, highest)` with the extreme aligned offsets of each range, from the bottom up.
  template <typename Visit>
  void forEach(int64_t capacity, Visit&& visit) {
    const Item& item = instance_.items[item_];
    const auto offer = [&](int64_t from, int64_t to) {
      to = std::min(to, capacity - item.size);
      if (from > to) return;
      from = roundUp(from, item.alignment);
      if (from <= to) visit(from, roundDown(to, item.alignment));
    };
    std::ranges::sort(blocked_, {}, &std::pair<int64_t, int64_t>::first);
    int64_t from = 0;
    for (const auto& [lastBelow, firstAbove] : blocked_) {
      offer(from, lastBelow);
      from = std::max(from, firstAbove);
    }
    offer(from, capacity);
  }

 private:
  const Instance& instance_;
  int item_ = 0;
  std::vector<std::pair<int64_t, int64_t>> blocked_;  ///< Open intervals.
};

}  // namespace ingot::memory
