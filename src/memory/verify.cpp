#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ingot/offset_planner.h"
#include "memory/events.h"
#include "memory/validate.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {
namespace {

/// Replays the lifetimes. Each buffer that starts is compared with the live ones whose addresses it meets.
class Verifier {
 public:
  Verifier(const OffsetProblem& problem, std::span<const int64_t> offsets)
      : buffers_(problem.buffers), offsets_(offsets), mayOverlap_(offsets.size()) {
    for (const auto& [leader, follower, distance] : problem.overlaps) {
      if (distance > offsets[leader] - offsets[follower]) continue;
      permitted_.insert(std::minmax(leader, follower));
      mayOverlap_[leader] = mayOverlap_[follower] = true;
    }
  }

  void start(size_t buffer) {
    const auto above = exclusive_.lower_bound(offsets_[buffer]);
    if (above != exclusive_.end()) compare(buffer, above->second);
    if (above != exclusive_.begin()) compare(buffer, std::prev(above)->second);
    for (size_t other : overlapping_) compare(buffer, other);
    if (mayOverlap_[buffer]) {
      overlapping_.insert(buffer);
    } else {
      exclusive_.emplace(offsets_[buffer], buffer);
    }
  }

  void end(size_t buffer) {
    if (overlapping_.erase(buffer) == 0) exclusive_.erase(offsets_[buffer]);
  }

 private:
  int64_t top(size_t buffer) const { return offsets_[buffer] + buffers_[buffer].size; }

  void compare(size_t a, size_t b) const {
    if (top(a) <= offsets_[b] || top(b) <= offsets_[a] || permitted_.contains(std::minmax(a, b))) return;
    invalid("buffers {} at [{}, {}) and {} at [{}, {}) overlap at time {}", a, offsets_[a], top(a), b, offsets_[b],
            top(b), buffers_[a].lower);
  }

  std::span<const LiveBuffer> buffers_;
  std::span<const int64_t> offsets_;
  std::set<std::pair<size_t, size_t>> permitted_;
  std::vector<bool> mayOverlap_;
  /// The live buffers. Those without a permission are disjoint, so only neighbours by offset need comparing.
  std::map<int64_t, size_t> exclusive_;
  std::set<size_t> overlapping_;
};

}  // namespace

int64_t verifyOffsets(const OffsetProblem& problem, std::span<const int64_t> offsets) try {
  memory::validate(problem);
  if (offsets.size() != problem.buffers.size()) {
    invalid("there are {} offsets for {} buffers", offsets.size(), problem.buffers.size());
  }
  int64_t height = 0;
  for (size_t i = 0; i < offsets.size(); ++i) {
    const LiveBuffer& buffer = problem.buffers[i];
    if (offsets[i] < 0 || offsets[i] > memory::addressLimit) invalid("buffer {} has the offset {}", i, offsets[i]);
    if (offsets[i] % buffer.alignment != 0) {
      invalid("buffer {} at {} is not aligned to {}", i, offsets[i], buffer.alignment);
    }
    height = std::max(height, offsets[i] + buffer.size);
  }
  Verifier verifier(problem, offsets);
  for (const auto& [time, starts, buffer] : memory::eventsOf(problem.buffers)) {
    if (problem.buffers[buffer].size > 0) starts ? verifier.start(buffer) : verifier.end(buffer);
  }
  return height;
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
