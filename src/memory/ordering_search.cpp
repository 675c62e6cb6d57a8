#include <algorithm>
#include <array>
#include <deque>
#include <vector>

#include "memory/search.h"
#include "memory/trail.h"
#include "support/arithmetic.h"

namespace ingot::memory {
namespace {

/// Keeps the range of offsets that each item may still take. Wherever the lowest offsets of two items clash, it tries
/// both orders of the two. A pair gains weight when it has no order left, and heavy, tight pairs are decided first.
class OrderingSearch {
 public:
  OrderingSearch(const Instance& instance, int64_t capacity, Budget& budget)
      : items_(instance.items), budget_(budget), pairsOf_(items_.size()), queued_(items_.size()) {
    const std::vector<std::vector<int>> neighbours = neighboursOf(instance);
    for (int a = 0; a < instance.count(); ++a) {
      ranges_.push_back({0, roundDown(capacity - items_[a].size, items_[a].alignment)});
      for (int b : neighbours[a]) {
        if (b < a) continue;
        pairsOf_[a].push_back(pairs_.size());
        pairsOf_[b].push_back(pairs_.size());
        pairs_.push_back({{a, b}, {instance.clearance(a, b), instance.clearance(b, a)}});
      }
      enqueue(a);
    }
    budget_.spend(20 * std::ssize(pairs_));
  }

  Attempt search() {
    bool consistent = propagate();
    uint64_t run = 1;
    for (int64_t failures = 0; !budget_.exhausted();) {
      if (consistent) {
        if (failures > failuresPerUnit * lubyLength(run) && !path_.empty()) {
          trail_.undo(path_.front().mark);
          path_.clear();
          failures = 0;
          ++run;
        }
        Pair* pair = worstClash();
        if (!pair) return {Fit::Fits, lowestOffsets()};
        path_.push_back({pair, room(*pair, 0) >= room(*pair, 1) ? 0 : 1, trail_.mark()});
        consistent = decide(*pair, path_.back().below);
      } else {
        if (path_.empty()) return {Fit::Impossible};
        const Decision wrong = path_.back();
        path_.pop_back();
        trail_.undo(wrong.mark);
        ++failures;
        consistent = decide(*wrong.pair, 1 - wrong.below);
      }
    }
    return {};
  }

 private:
  static constexpr int64_t undecided = -1;
  static constexpr int64_t failuresPerUnit = 32;

  struct Range {
    int64_t lowest = 0;
    int64_t highest = 0;
  };

  /// Two items that meet, as its sides 0 and 1.
  struct Pair {
    std::array<int, 2> items;
    std::array<int64_t, 2> clearances;  ///< If that side is below.
    int64_t below = undecided;
    double weight = 1;
  };

  struct Decision {
    Pair* pair = nullptr;
    int below = 0;
    size_t mark = 0;
  };

  /// What is left to spare if that side is below.
  int64_t room(const Pair& pair, int below) const {
    return ranges_[pair.items[1 - below]].highest - ranges_[pair.items[below]].lowest - pair.clearances[below];
  }

  Pair* worstClash() {
    Pair* worst = nullptr;
    double leastEase = 0;
    for (Pair& pair : pairs_) {
      const int64_t distance = ranges_[pair.items[1]].lowest - ranges_[pair.items[0]].lowest;
      if (distance >= pair.clearances[0] || -distance >= pair.clearances[1]) continue;
      const double ease = static_cast<double>(room(pair, 0) + room(pair, 1) + 1) / pair.weight;
      if (!worst || ease < leastEase) {
        worst = &pair;
        leastEase = ease;
      }
    }
    budget_.spend(2 * std::ssize(pairs_));
    return worst;
  }

  bool decide(Pair& pair, int below) {
    trail_.set(pair.below, below);
    enqueue(pair.items[0]);
    return propagate();
  }

  /// False if some pair has no order left, or if the budget ran out.
  bool propagate() {
    bool consistent = true;
    for (; !queue_.empty(); queue_.pop_front()) {
      const int item = queue_.front();
      queued_[item] = false;
      budget_.spend(5 + 3 * std::ssize(pairsOf_[item]));
      consistent = consistent && !budget_.exhausted() &&
                   std::ranges::all_of(pairsOf_[item], [&](size_t pair) { return tighten(pairs_[pair]); });
    }
    return consistent;
  }

  bool tighten(Pair& pair) {
    if (pair.below == undecided) {
      if (room(pair, 0) >= 0 && room(pair, 1) >= 0) return true;
      trail_.set(pair.below, room(pair, 0) >= 0 ? 0 : 1);
    }
    const int side = static_cast<int>(pair.below);
    if (room(pair, side) < 0) {
      ++pair.weight;
      return false;
    }
    const int below = pair.items[side];
    const int above = pair.items[1 - side];
    if (const int64_t lowest = ranges_[below].lowest + pair.clearances[side]; lowest > ranges_[above].lowest) {
      trail_.set(ranges_[above].lowest, roundUp(lowest, items_[above].alignment));
      enqueue(above);
    }
    if (const int64_t highest = ranges_[above].highest - pair.clearances[side]; highest < ranges_[below].highest) {
      trail_.set(ranges_[below].highest, roundDown(highest, items_[below].alignment));
      enqueue(below);
    }
    return true;
  }

  void enqueue(int item) {
    if (queued_[item]) return;
    queued_[item] = true;
    queue_.push_back(item);
  }

  Offsets lowestOffsets() const {
    Offsets offsets;
    for (const Range& range : ranges_) offsets.push_back(range.lowest);
    return offsets;
  }

  const std::vector<Item>& items_;
  Budget& budget_;
  std::vector<Range> ranges_;
  std::vector<Pair> pairs_;
  std::vector<std::vector<size_t>> pairsOf_;
  std::deque<int> queue_;
  std::vector<bool> queued_;
  std::vector<Decision> path_;
  Trail trail_;
};

}  // namespace

Attempt fitByOrdering(const Instance& instance, int64_t capacity, Budget& budget) {
  return OrderingSearch(instance, capacity, budget).search();
}

}  // namespace ingot::memory
