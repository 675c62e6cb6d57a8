// Hands out the addresses of a scratchpad as the requests come. It touches no memory itself.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "ingot/offset_planner.h"

namespace ingot {

struct Segment {
  int64_t offset = 0;
  int64_t size = 0;

  int64_t end() const { return offset + size; }
  bool operator==(const Segment&) const = default;
};

/// A wrong request throws `Error`, and one that finds no room returns nothing. Neither changes anything.
class OnlineAllocator {
 public:
  struct Eviction {
    Segment segment;                    ///< Of the new allocation.
    std::vector<MemoryHandle> evicted;  ///< By address. They are now free.
  };

  explicit OnlineAllocator(std::optional<int64_t> capacity = std::nullopt, int64_t alignment = 1);

  /// Takes the smallest hole that fits, or else the room above all segments. The offset is a multiple of both this
  /// alignment and the allocator's. An empty segment lies at 0.
  [[nodiscard]] std::optional<Segment> allocate(MemoryHandle handle, int64_t size, int64_t alignment = 1);

  /// If there is no room, frees the fewest bytes that make some, but none of `spared`.
  [[nodiscard]] std::optional<Eviction> allocateEvicting(MemoryHandle handle, int64_t size,
                                                         const std::set<MemoryHandle>& spared = {},
                                                         int64_t alignment = 1);

  void free(MemoryHandle handle);

  /// Frees everything and forgets the peaks.
  void reset();

  std::optional<Segment> segmentOf(MemoryHandle handle) const;
  /// Whose segment holds the address.
  std::optional<MemoryHandle> handleAt(int64_t address) const;

  int64_t liveBytes() const { return liveBytes_; }
  int64_t peakLiveBytes() const { return peakLiveBytes_; }
  /// The highest that any segment has reached.
  int64_t peakHeight() const { return peakHeight_; }
  double efficiency() const {
    return peakHeight_ == 0 ? 1 : static_cast<double>(peakLiveBytes_) / static_cast<double>(peakHeight_);
  }

 private:
  struct Occupant {
    int64_t size = 0;
    MemoryHandle handle = 0;
  };
  using Position = std::map<int64_t, Occupant>::const_iterator;

  int64_t limit() const;
  std::optional<int64_t> findRoom(int64_t size, int64_t alignment) const;
  std::optional<int64_t> cheapestRoom(int64_t size, int64_t alignment, const std::set<MemoryHandle>& spared) const;
  /// Where the free room below an occupant, or above all of them, starts.
  int64_t floorBelow(Position occupant) const;
  void forgetHoleBelow(Position occupant);
  void noteHoleBelow(Position occupant);
  Segment occupy(MemoryHandle handle, Segment segment);

  std::optional<int64_t> capacity_;
  int64_t alignment_;
  std::map<MemoryHandle, Segment> segments_;
  std::map<int64_t, Occupant> occupants_;        ///< The segments that are not empty, by offset.
  std::set<std::pair<int64_t, int64_t>> holes_;  ///< Size and offset.
  int64_t liveBytes_ = 0;
  int64_t peakLiveBytes_ = 0;
  int64_t peakHeight_ = 0;
};

struct OnlinePlan {
  /// A buffer that lost its place to another when that one's lifetime began.
  struct Eviction {
    size_t buffer = 0;
    size_t by = 0;
  };

  std::vector<int64_t> offsets;
  std::vector<Eviction> evictions;  ///< In order of time.
  /// The buffers, with each evicted one's lifetime cut short.
  std::vector<LiveBuffer> residencies;
  int64_t peakHeight = 0;
  int64_t peakLiveBytes = 0;
  /// The first buffer that found no room, beside those that start with it. The plan then holds nothing else.
  std::optional<size_t> refused;
};

/// Replays the lifetimes on an `OnlineAllocator` that evicts, and verifies the result.
OnlinePlan planOnline(std::span<const LiveBuffer> buffers, std::optional<int64_t> capacity = std::nullopt);

}  // namespace ingot
