#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <tuple>

#include "memory/heuristics.h"
#include "support/arithmetic.h"

namespace ingot::memory {
namespace {

/// The items that are still to be placed, in classes of similar length, each sorted by start.
class Stock {
 public:
  explicit Stock(const Instance& instance)
      : items_(instance.items), order_(items_.size()), leaves_(std::bit_ceil(items_.size())), ends_(2 * leaves_, gone) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](int i) {
      return std::tuple(keyOf(i), -items_[i].end, -items_[i].alignment, -items_[i].size, i);
    });
    for (size_t k = 0; k < order_.size(); ++k) {
      keys_.push_back(keyOf(order_[k]));
      ends_[leaves_ + k] = items_[order_[k]].end;
    }
    for (size_t node = leaves_ - 1; node > 0; --node) update(node);
  }

  /// Removes the earliest of the longest class's items that lie within the sections.
  std::optional<int> take(int first, int end) {
    for (int lengthClass = classOf(end - first); lengthClass > 0; --lengthClass) {
      const size_t from = std::ranges::lower_bound(keys_, std::pair(lengthClass, first)) - keys_.begin();
      const size_t k = firstEndingBy(end, from);
      if (k == leaves_ || keys_[k].first != lengthClass) continue;
      ends_[leaves_ + k] = gone;
      for (size_t node = (leaves_ + k) / 2; node > 0; node /= 2) update(node);
      return order_[k];
    }
    return std::nullopt;
  }

 private:
  static constexpr int gone = std::numeric_limits<int>::max();

  static int classOf(int length) { return static_cast<int>(std::bit_width(static_cast<unsigned>(length))); }
  std::pair<int, int> keyOf(int item) const { return {classOf(items_[item].length()), items_[item].first}; }
  void update(size_t node) { ends_[node] = std::min(ends_[2 * node], ends_[2 * node + 1]); }

  size_t firstEndingBy(int end, size_t from) const {
    if (from == leaves_) return leaves_;
    size_t node = leaves_ + from;
    while (ends_[node] > end) {
      node = (node >> std::countr_one(node)) + 1;
      if (node == 1) return leaves_;
    }
    while (node < leaves_) node = ends_[2 * node] <= end ? 2 * node : 2 * node + 1;
    return node - leaves_;
  }

  const std::vector<Item>& items_;
  std::vector<int> order_;
  std::vector<std::pair<int, int>> keys_;
  size_t leaves_;
  std::vector<int> ends_;  ///< A binary tree over `order_`, with the earliest end below each node.
};

/// The height of the placed items over time, as level stretches between two endless walls.
class Profile {
 public:
  struct Stretch {
    int first = 0;
    int end = 0;
    int64_t floor = 0;
    int64_t lowerWall = 0;
  };

  explicit Profile(int sections) : floors_{{-1, wall}, {0, 0}, {sections, wall}}, byFloor_{{0, 0}} {}

  Stretch lowest() const {
    const auto [floor, first] = *byFloor_.begin();
    const auto at = floors_.find(first);
    return {first, std::next(at)->first, floor, std::min(std::prev(at)->second, std::next(at)->second)};
  }

  /// The sections lie within the lowest stretch.
  void raise(int first, int end, int64_t floor) {
    if (!floors_.contains(end)) set(end, byFloor_.begin()->first);
    set(first, floor);
    mergeAt(end);
    mergeAt(first);
  }

 private:
  static constexpr int64_t wall = std::numeric_limits<int64_t>::max();

  void set(int first, int64_t floor) {
    int64_t& stored = floors_[first];
    byFloor_.erase({stored, first});
    stored = floor;
    byFloor_.emplace(floor, first);
  }

  void mergeAt(int first) {
    const auto at = floors_.find(first);
    if (std::prev(at)->second != at->second) return;
    byFloor_.erase({at->second, first});
    floors_.erase(at);
  }

  std::map<int, int64_t> floors_;
  std::set<std::pair<int64_t, int>> byFloor_;
};

}  // namespace

Offsets placeInLayers(const Instance& instance) {
  Stock stock(instance);
  Profile profile(instance.sections);
  Offsets offsets(instance.count());
  for (int placed = 0; placed < instance.count();) {
    const Profile::Stretch gap = profile.lowest();
    if (const std::optional<int> taken = stock.take(gap.first, gap.end)) {
      const Item& item = instance.items[*taken];
      offsets[*taken] = roundUp(gap.floor, item.alignment);
      profile.raise(item.first, item.end, offsets[*taken] + item.size);
      ++placed;
    } else {
      profile.raise(gap.first, gap.end, gap.lowerWall);
    }
  }
  return offsets;
}

}  // namespace ingot::memory
