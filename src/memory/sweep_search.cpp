#include <algorithm>
#include <numeric>
#include <tuple>
#include <unordered_set>

#include "memory/free_ranges.h"
#include "memory/hash.h"
#include "memory/search.h"

namespace ingot::memory {
namespace {

/// The future depends only on where the live items lie, so each such state is explored once. In a plain chain that
/// makes the search a dynamic program over each link's highest and lowest offset, which is exact.
class Sweep {
 public:
  Sweep(const Instance& instance, int64_t capacity, bool backwards)
      : instance_(instance), capacity_(capacity), order_(instance.count()), offsets_(order_.size()), free_(instance) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](int i) {
      const Item& item = instance.items[i];
      return std::tuple(backwards ? -item.end : item.first, -item.length(), -item.size);
    });
  }

  Attempt run(Budget& budget) {
    std::vector<Level> path = {{.choices = choicesFor(order_[0], {})}};
    while (!path.empty() && !budget.exhausted()) {
      Level& level = path.back();
      if (level.choices.empty()) {
        path.pop_back();
        continue;
      }
      const int item = order_[path.size() - 1];
      offsets_[item] = level.choices.back();
      level.choices.pop_back();
      if (path.size() == order_.size()) return {Fit::Fits, offsets_};

      const int next = order_[path.size()];
      std::vector<int> live = level.live;
      live.push_back(item);
      std::erase_if(live, [&](int other) { return !instance_.items[other].meets(instance_.items[next]); });
      budget.spend(stepsPerState + stepsPerLiveItem * std::ssize(live));
      uint64_t state = next;
      for (int other : live) state = mix(state, offsets_[other]);
      if (!seen_.insert(state).second) continue;
      std::vector<int64_t> choices = choicesFor(next, live);
      path.push_back({std::move(live), std::move(choices)});
    }
    return {};
  }

 private:
  static constexpr int64_t stepsPerState = 150;
  static constexpr int64_t stepsPerLiveItem = 15;

  struct Level {
    std::vector<int> live;         ///< The placed items that this level's item meets.
    std::vector<int64_t> choices;  ///< The last is tried first.
  };

  std::vector<int64_t> choicesFor(int item, const std::vector<int>& live) {
    free_.startFor(item);
    for (int other : live) free_.avoid(other, offsets_[other]);
    std::vector<int64_t> choices;
    free_.forEach(capacity_, [&](int64_t lowest, int64_t highest) {
      choices.push_back(lowest);
      if (highest > lowest) choices.push_back(highest);
    });
    // Near an end of the region, an item leaves the most room in one piece.
    const int64_t last = capacity_ - instance_.items[item].size;
    std::ranges::sort(choices, {},
                      [&](int64_t offset) { return std::pair(-std::min(offset, last - offset), -offset); });
    return choices;
  }

  const Instance& instance_;
  int64_t capacity_;
  std::vector<int> order_;
  Offsets offsets_;
  FreeRanges free_;
  std::unordered_set<uint64_t> seen_;
};

}  // namespace

Attempt fitBySweep(const Instance& instance, int64_t capacity, Budget& budget) {
  Attempt forwards =
      budget.lend(budget.left() / 2, [&](Budget& half) { return Sweep(instance, capacity, false).run(half); });
  return forwards.fit == Fit::Fits ? forwards : Sweep(instance, capacity, true).run(budget);
}

}  // namespace ingot::memory
