#pragma once

#include <span>
#include <vector>

#include "schedule/schedule.h"

namespace ingot {

/// The buffers that the entries of a bundle have in RAM, on one clock. The entries take turns on it, and what an entry
/// keeps while others run lives throughout. A tenant is a buffer, or those of a shared state.
class Tenancy {
 public:
  using Tenants = std::vector<size_t>;

  /// States always outlast other entries, and inputs and outputs unless they are shared. Without `reuse`, all does.
  Tenancy(std::span<Program> programs, const ScheduleOptions& options, bool reuse);

  Tenants all() const;
  Buffer& buffer(size_t tenant) const { return *buffers_[tenant].front(); }
  const LiveBuffer& life(size_t tenant) const { return problem_.buffers[tenant]; }
  int64_t moments() const { return moments_; }
  /// About how many loads and stores one inference makes in it.
  double accesses(size_t tenant) const { return accesses_[tenant]; }

  /// For a region that holds these alone. The offsets are by tenant.
  OffsetPlan plan(const Tenants& tenants, const PlanOptions& options = {}) const;
  void settle(const Tenants& tenants, Region region, const OffsetPlan& plan) const;

 private:
  std::vector<std::vector<Buffer*>> buffers_;
  std::vector<double> accesses_;
  OffsetProblem problem_;
  int64_t moments_ = 0;
};

}  // namespace ingot
