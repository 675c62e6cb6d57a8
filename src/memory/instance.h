// The form in which the heuristics and the searches see a problem.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ingot/offset_planner.h"

namespace ingot::memory {

/// An item that another may overlap, and how far above that other's offset it must then start.
struct Partner {
  int item = 0;
  int64_t clearance = 0;
};

/// A buffer that is not empty, live over the sections `first <= s < end`.
struct Item {
  int first = 0;
  int end = 0;
  int64_t size = 0;
  int64_t alignment = 1;
  size_t buffer = 0;  ///< In the problem.
  std::vector<Partner> leaders;

  int length() const { return end - first; }
  bool meets(const Item& other) const { return first < other.end && other.first < end; }
};

/// Items, sorted by their first section. Time is cut into the fewest sections that keep which items meet.
struct Instance {
  std::vector<Item> items;
  int sections = 0;

  int count() const { return static_cast<int>(items.size()); }
  bool hasOverlaps() const;

  /// Of two items that meet, one must be below the other: `offset(below) + clearance(below, above) <= offset(above)`.
  int64_t clearance(int below, int above) const {
    for (const Partner& leader : items[below].leaders) {
      if (leader.item == above) return leader.clearance;
    }
    return items[below].size;
  }
};

/// One for each item.
using Offsets = std::vector<int64_t>;

/// The stretches of time that no buffer connects. Apart from ties between buffers that have permitted overlaps, they
/// are the same whatever the order of the buffers and the direction of time.
std::vector<Instance> splitIntoInstances(const OffsetProblem& problem);

int64_t heightOf(const Instance& instance, const Offsets& offsets);

/// Some lowest placement has only offsets that are multiples of this.
int64_t granuleOf(const Instance& instance);

/// The next height above this one that the lowest placement could have.
int64_t nextHeightAbove(const Instance& instance, int64_t height);

/// The most memory that is live at once, less what permitted overlaps could save.
int64_t lowerBoundOf(const Instance& instance);

/// How many pairs of items meet.
int64_t countMeetings(const Instance& instance);

/// For each item, those that it meets.
std::vector<std::vector<int>> neighboursOf(const Instance& instance);

}  // namespace ingot::memory
