#include "memory/instance.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "memory/events.h"
#include "support/arithmetic.h"

namespace ingot::memory {
namespace {

bool before(const Item& a, const Item& b) {
  return std::tie(a.first, a.end, a.size, a.alignment) < std::tie(b.first, b.end, b.size, b.alignment);
}

/// Sorts the items, and reverses time if that makes the list compare lower.
void canonicalize(Instance& instance) {
  std::vector<Item> mirrored = instance.items;
  for (Item& item : mirrored) {
    item.first = instance.sections - std::exchange(item.end, instance.sections - item.first);
  }
  std::ranges::stable_sort(instance.items, before);
  std::ranges::stable_sort(mirrored, before);
  if (std::ranges::lexicographical_compare(mirrored, instance.items, before)) instance.items = std::move(mirrored);
}

std::vector<Instance> cutIntoSections(const std::vector<LiveBuffer>& buffers) {
  std::vector<Instance> instances;
  std::vector<int> itemOf(buffers.size());
  int live = 0;
  bool growing = false;
  for (const auto& [time, starts, i] : eventsOf(buffers)) {
    if (buffers[i].size == 0) continue;
    if (live == 0) instances.emplace_back();
    Instance& instance = instances.back();
    if (starts) {
      itemOf[i] = instance.count();
      instance.items.push_back(
          {.first = instance.sections, .size = buffers[i].size, .alignment = buffers[i].alignment, .buffer = i});
    } else {
      if (growing) ++instance.sections;
      instance.items[itemOf[i]].end = instance.sections;
    }
    growing = starts;
    live += starts ? 1 : -1;
  }
  return instances;
}

void addOverlap(Instance& instance, int leader, int follower, int64_t distance) {
  Item& item = instance.items[follower];
  if (!item.meets(instance.items[leader]) || distance >= instance.clearance(follower, leader)) return;
  std::erase_if(item.leaders, [&](const Partner& partner) { return partner.item == leader; });
  item.leaders.push_back({leader, std::max(distance, -instance.items[leader].size)});
}

}  // namespace

bool Instance::hasOverlaps() const {
  return std::ranges::any_of(items, [](const Item& item) { return !item.leaders.empty(); });
}

std::vector<Instance> splitIntoInstances(const OffsetProblem& problem) {
  std::vector<Instance> instances = cutIntoSections(problem.buffers);
  std::vector<std::pair<Instance*, int>> homes(problem.buffers.size());
  for (Instance& instance : instances) canonicalize(instance);
  std::ranges::stable_sort(instances, [](const Instance& a, const Instance& b) {
    return std::ranges::lexicographical_compare(a.items, b.items, before);
  });
  for (Instance& instance : instances) {
    for (int i = 0; i < instance.count(); ++i) homes[instance.items[i].buffer] = {&instance, i};
  }
  for (const auto& [leader, follower, distance] : problem.overlaps) {
    Instance* instance = homes[leader].first;
    if (instance && instance == homes[follower].first) {
      addOverlap(*instance, homes[leader].second, homes[follower].second, distance);
    }
  }
  return instances;
}

int64_t heightOf(const Instance& instance, const Offsets& offsets) {
  int64_t height = 0;
  for (int i = 0; i < instance.count(); ++i) height = std::max(height, offsets[i] + instance.items[i].size);
  return height;
}

int64_t granuleOf(const Instance& instance) {
  int64_t ofAlignments = 0;
  int64_t ofSizes = 0;
  for (const Item& item : instance.items) {
    ofAlignments = std::gcd(ofAlignments, item.alignment);
    ofSizes = std::gcd(ofSizes, item.size);
    for (const Partner& leader : item.leaders) ofSizes = std::gcd(ofSizes, leader.clearance);
  }
  // An item that is pushed down rests at a sum of sizes and clearances, or at a multiple of an alignment.
  for (const Item& item : instance.items) {
    if (ofSizes % item.alignment != 0) return ofAlignments;
  }
  return ofSizes;
}

int64_t nextHeightAbove(const Instance& instance, int64_t height) {
  const int64_t granule = granuleOf(instance);
  int64_t next = height + granule;
  for (const Item& item : instance.items) next = std::min(next, roundUp(height + 1 - item.size, granule) + item.size);
  return next;
}

int64_t lowerBoundOf(const Instance& instance) {
  // Counts whole granules. Only the topmost item can leave the end of its last one unused.
  const int64_t granule = granuleOf(instance);
  const auto padded = [&](const Item& item) { return roundUp(item.size, granule); };
  std::vector<int64_t> change(instance.sections + 1);
  std::vector<std::vector<int64_t>> paddingsStarting(instance.sections + 1);
  std::vector<std::vector<int64_t>> paddingsEnding(instance.sections + 1);
  int64_t bound = 0;
  for (const Item& item : instance.items) {
    bound = std::max(bound, item.size);
    change[item.first] += padded(item);
    change[item.end] -= padded(item);
    if (padded(item) > item.size) {
      paddingsStarting[item.first].push_back(padded(item) - item.size);
      paddingsEnding[item.end].push_back(padded(item) - item.size);
    }
    for (const Partner& partner : item.leaders) {
      const Item& leader = instance.items[partner.item];
      const int64_t shared =
          std::min({padded(item) - roundUp(partner.clearance, granule), padded(item), padded(leader)});
      change[std::max(item.first, leader.first)] -= shared;
      change[std::min(item.end, leader.end)] += shared;
    }
  }
  int64_t live = 0;
  std::multiset<int64_t> paddings = {0};
  for (int section = 0; section < instance.sections; ++section) {
    live += change[section];
    for (int64_t padding : paddingsEnding[section]) paddings.erase(paddings.find(padding));
    paddings.insert(paddingsStarting[section].begin(), paddingsStarting[section].end());
    bound = std::max(bound, live - *paddings.rbegin());
  }
  return bound;
}

int64_t countMeetings(const Instance& instance) {
  int64_t meetings = 0;
  for (auto item = instance.items.begin(); item != instance.items.end(); ++item) {
    meetings += std::ranges::lower_bound(instance.items, item->end, {}, &Item::first) - item - 1;
  }
  return meetings;
}

std::vector<std::vector<int>> neighboursOf(const Instance& instance) {
  std::vector<std::vector<int>> neighbours(instance.count());
  for (int i = 0; i < instance.count(); ++i) {
    for (int j = i + 1; j < instance.count() && instance.items[j].first < instance.items[i].end; ++j) {
      neighbours[i].push_back(j);
      neighbours[j].push_back(i);
    }
  }
  return neighbours;
}

}  // namespace ingot::memory
