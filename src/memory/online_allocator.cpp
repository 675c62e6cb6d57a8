#include "ingot/online_allocator.h"

#include <algorithm>

#include "memory/validate.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot {

OnlineAllocator::OnlineAllocator(std::optional<int64_t> capacity, int64_t alignment)
    : capacity_(capacity), alignment_(alignment) {
  memory::validateCapacity(capacity);
  memory::validateAlignment(alignment);
}

std::optional<Segment> OnlineAllocator::allocate(MemoryHandle handle, int64_t size, int64_t alignment) {
  memory::validateSize(size);
  if (segments_.contains(handle)) invalid("handle {} is already allocated", handle);
  const std::optional<int64_t> offset = findRoom(size, memory::commonAlignment(alignment_, alignment));
  if (!offset) return std::nullopt;
  return occupy(handle, {*offset, size});
}

std::optional<OnlineAllocator::Eviction> OnlineAllocator::allocateEvicting(MemoryHandle handle, int64_t size,
                                                                           const std::set<MemoryHandle>& spared,
                                                                           int64_t alignment) {
  if (const std::optional<Segment> segment = allocate(handle, size, alignment)) return Eviction{*segment};
  const std::optional<int64_t> offset = cheapestRoom(size, memory::commonAlignment(alignment_, alignment), spared);
  if (!offset) return std::nullopt;
  Eviction eviction{{*offset, size}};
  for (const auto& [start, occupant] : occupants_) {
    if (start < *offset + size && *offset < start + occupant.size) eviction.evicted.push_back(occupant.handle);
  }
  for (MemoryHandle evicted : eviction.evicted) free(evicted);
  occupy(handle, eviction.segment);
  return eviction;
}

void OnlineAllocator::free(MemoryHandle handle) {
  const auto freed = segments_.extract(handle);
  if (!freed) invalid("handle {} is not allocated", handle);
  if (freed.mapped().size == 0) return;
  const auto occupant = occupants_.find(freed.mapped().offset);
  forgetHoleBelow(occupant);
  forgetHoleBelow(std::next(occupant));
  noteHoleBelow(occupants_.erase(occupant));
  liveBytes_ -= freed.mapped().size;
}

void OnlineAllocator::reset() { *this = OnlineAllocator(capacity_, alignment_); }

std::optional<Segment> OnlineAllocator::segmentOf(MemoryHandle handle) const {
  const auto found = segments_.find(handle);
  return found == segments_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<MemoryHandle> OnlineAllocator::handleAt(int64_t address) const {
  const auto above = occupants_.upper_bound(address);
  if (above == occupants_.begin()) return std::nullopt;
  const auto& [start, occupant] = *std::prev(above);
  return address < start + occupant.size ? std::optional(occupant.handle) : std::nullopt;
}

int64_t OnlineAllocator::limit() const {
  return std::min(capacity_.value_or(memory::addressLimit), memory::addressLimit);
}

std::optional<int64_t> OnlineAllocator::findRoom(int64_t size, int64_t alignment) const {
  if (size == 0) return 0;
  for (auto hole = holes_.lower_bound({size, 0}); hole != holes_.end(); ++hole) {
    const auto [room, start] = *hole;
    if (const int64_t offset = roundUp(start, alignment); offset + size <= start + room) return offset;
  }
  const int64_t offset = roundUp(floorBelow(occupants_.end()), alignment);
  if (offset + size <= limit()) return offset;
  if (!capacity_) invalid("the allocations together exceed 2^60 bytes");
  return std::nullopt;
}

/// Slides a window over the addresses. It need only start at 0, and just above each occupant.
std::optional<int64_t> OnlineAllocator::cheapestRoom(int64_t size, int64_t alignment,
                                                     const std::set<MemoryHandle>& spared) const {
  std::optional<int64_t> best;
  int64_t leastBytes = 0;
  int64_t bytes = 0;
  size_t sparedCount = 0;
  auto end = occupants_.begin();
  for (auto first = end; first != occupants_.end(); ++first) {
    const int64_t offset = roundUp(floorBelow(first), alignment);
    if (offset + size > limit()) break;
    for (; end != occupants_.end() && end->first < offset + size; ++end) {
      bytes += end->second.size;
      sparedCount += spared.count(end->second.handle);
    }
    // Where alignment lifts the window above this occupant, the count is too high, but a later turn has the same
    // window.
    if (sparedCount == 0 && (!best || bytes < leastBytes)) {
      best = offset;
      leastBytes = bytes;
    }
    bytes -= first->second.size;
    sparedCount -= spared.count(first->second.handle);
  }
  return best;
}

int64_t OnlineAllocator::floorBelow(Position occupant) const {
  if (occupant == occupants_.begin()) return 0;
  const auto& [start, below] = *std::prev(occupant);
  return roundUp(start + below.size, alignment_);
}

void OnlineAllocator::forgetHoleBelow(Position occupant) {
  if (occupant != occupants_.end()) holes_.erase({occupant->first - floorBelow(occupant), floorBelow(occupant)});
}

void OnlineAllocator::noteHoleBelow(Position occupant) {
  if (occupant != occupants_.end()) holes_.emplace(occupant->first - floorBelow(occupant), floorBelow(occupant));
}

Segment OnlineAllocator::occupy(MemoryHandle handle, Segment segment) {
  segments_.emplace(handle, segment);
  if (segment.size == 0) return segment;
  const auto above = occupants_.upper_bound(segment.offset);
  forgetHoleBelow(above);
  noteHoleBelow(occupants_.emplace_hint(above, segment.offset, Occupant{segment.size, handle}));
  noteHoleBelow(above);
  liveBytes_ += segment.size;
  peakLiveBytes_ = std::max(peakLiveBytes_, liveBytes_);
  peakHeight_ = std::max(peakHeight_, segment.end());
  return segment;
}

}  // namespace ingot
