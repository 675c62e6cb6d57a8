#include "memory/heuristics.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "memory/free_ranges.h"
#include "memory/validate.h"

namespace ingot::memory {
namespace {

/// Items with the greater priority are placed first.
using Priority = std::pair<double, double> (*)(const Item&);

constexpr std::array<Priority, 5> priorities = {
    [](const Item& item) { return std::pair<double, double>(item.size, item.length()); },
    [](const Item& item) { return std::pair<double, double>(1.0 * item.size * item.length(), item.size); },
    [](const Item& item) { return std::pair<double, double>(item.length(), item.size); },
    [](const Item& item) { return std::pair<double, double>(item.end, item.size); },
    [](const Item& item) { return std::pair<double, double>(-item.first, item.size); },
};

Offsets placeByFirstFit(const Instance& instance, const std::vector<std::vector<int>>& neighbours, Priority priority) {
  std::vector<int> order(instance.count());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int i) { return priority(instance.items[i]); });
  Offsets offsets(order.size(), -1);
  FreeRanges free(instance);
  for (int item : order) {
    free.startFor(item);
    for (int other : neighbours[item]) {
      if (offsets[other] >= 0) free.avoid(other, offsets[other]);
    }
    free.forEach(addressLimit, [&](int64_t lowest, int64_t) {
      if (offsets[item] < 0) offsets[item] = lowest;
    });
  }
  return offsets;
}

}  // namespace

Offsets placeGreedily(const Instance& instance, int64_t goal, int64_t meetings) {
  Offsets best = placeInLayers(instance);
  const size_t orders = std::min<size_t>(priorities.size(), meetings / (countMeetings(instance) + 1));
  if (orders == 0) return best;
  const auto neighbours = neighboursOf(instance);
  for (size_t order = 0; order < orders && heightOf(instance, best) > goal; ++order) {
    Offsets offsets = placeByFirstFit(instance, neighbours, priorities[order]);
    if (heightOf(instance, offsets) < heightOf(instance, best)) best = std::move(offsets);
  }
  return best;
}

}  // namespace ingot::memory
