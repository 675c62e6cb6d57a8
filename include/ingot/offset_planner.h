// Gives buffers with known lifetimes their offsets in one region of memory, as small as it can be made.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ingot/error.h"

namespace ingot {

/// Live over `lower <= t < upper`, which may not be empty. The size may be 0.
struct LiveBuffer {
  int64_t lower = 0;
  int64_t upper = 0;
  int64_t size = 0;
  int64_t alignment = 1;  ///< Of the offset. Any positive number.

  bool operator==(const LiveBuffer&) const = default;
};

/// Two buffers that are live together may still share memory if `offset(follower) + distance <= offset(leader)`.
/// So a layer's output can trail its input. The distance may be 0 or negative, and staying disjoint is always allowed.
struct PermittedOverlap {
  size_t leader = 0;
  size_t follower = 0;
  int64_t distance = 0;
};

struct OffsetProblem {
  std::vector<LiveBuffer> buffers;
  /// Each is a permission: of several for one pair, it is enough that one holds.
  std::vector<PermittedOverlap> overlaps;
};

struct PlanOptions {
  /// A small fraction of a second.
  static constexpr int64_t defaultSteps = 20'000'000;

  /// With a capacity, any placement that fits will do. Without, the least height is sought.
  std::optional<int64_t> capacity;
  /// Bounds the search that follows the heuristics. A step is about two nanoseconds of work.
  int64_t steps = defaultSteps;
};

enum class Fit : uint8_t {
  Fits,
  Impossible,  ///< Proved.
  GaveUp,      ///< The steps ran out.
};

struct OffsetPlan {
  /// One for each buffer. They are the best valid placement found, even if that exceeds the capacity.
  std::vector<int64_t> offsets;
  int64_t height = 0;
  /// No placement is lower.
  int64_t lowerBound = 0;
  Fit fit = Fit::Fits;

  bool optimal() const { return height == lowerBound; }
  double efficiency() const { return height == 0 ? 1 : static_cast<double>(lowerBound) / static_cast<double>(height); }
};

/// The same problem always gets the same plan, which has passed `verifyOffsets`.
OffsetPlan planOffsets(const OffsetProblem& problem, const PlanOptions& options = {});

enum class Sharing : uint8_t {
  Reuse,     ///< The functions never run at once, so each may use the whole region.
  Separate,  ///< Each function has a range of its own, aligned for all of its buffers.
};

/// Plans one region for several functions, each with its own clock and its own share of the steps. The plan lists the
/// first function's offsets, then the second's, and so on.
OffsetPlan planSharedRegion(std::span<const OffsetProblem> functions, Sharing sharing, const PlanOptions& options = {});

/// The caller's name for an allocation.
using MemoryHandle = uint64_t;

struct TraceEvent {
  enum class Kind : uint8_t { Allocate, Free };

  Kind kind = Kind::Allocate;
  MemoryHandle handle = 0;
  int64_t size = 0;
  int64_t alignment = 1;

  static TraceEvent allocate(MemoryHandle handle, int64_t size, int64_t alignment = 1) {
    return {Kind::Allocate, handle, size, alignment};
  }
  static TraceEvent free(MemoryHandle handle) { return {Kind::Free, handle}; }
};

/// One buffer for each allocation, in their order. Every handle must be freed once, and may then be used again.
OffsetProblem problemFromTrace(std::span<const TraceEvent> trace);

/// Returns the height of a placement, or throws if it breaks a rule. It shares no logic with the planner.
int64_t verifyOffsets(const OffsetProblem& problem, std::span<const int64_t> offsets);

}  // namespace ingot
