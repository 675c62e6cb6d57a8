#include "bundle/report/causes.h"

#include <algorithm>
#include <set>

#include "schedule/regions.h"

namespace ingot {
namespace {

struct Tenant {
  const Buffer* buffer;
  Purpose purpose;
};

std::vector<Tenant> tenantsOf(Region region, const Program& program, const Timeline& timeline, bool reusesMemory) {
  const bool onlyAtPeak = reusesMemory && isWorking(program, region);
  std::vector<Tenant> tenants;
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    const bool livesAtPeak = timeline.lifetimes[i].begin <= timeline.peak && timeline.peak < timeline.lifetimes[i].end;
    if (program.buffers[i].region != region || (onlyAtPeak && !livesAtPeak)) continue;
    tenants.push_back({&program.buffers[i], timeline.purposes[i]});
  }
  return tenants;
}

/// By the tenants of that purpose and of those before it.
int64_t coveredBytes(std::vector<Tenant> tenants, Purpose last = Purpose::Scratch) {
  std::ranges::sort(tenants, {}, [](const Tenant& tenant) { return tenant.buffer->offset; });
  int64_t covered = 0;
  int64_t total = 0;
  for (const auto& [buffer, purpose] : tenants) {
    if (purpose <= last) total += extendCover(covered, *buffer);
  }
  return total;
}

/// Gives the bytes that they cover. One that two share goes to the earlier purpose, so an input counts whole.
int64_t addTenants(const std::vector<Tenant>& tenants, std::map<Purpose, int64_t>& bytes) {
  std::set<Purpose> purposes;
  for (const Tenant& tenant : tenants) purposes.insert(tenant.purpose);
  int64_t total = 0;
  for (const Purpose purpose : purposes) {
    const int64_t added = coveredBytes(tenants, purpose) - total;
    bytes[purpose] += added;
    total += added;
  }
  return total;
}

}  // namespace

Causes causesOf(const Bundle& bundle, std::span<const Timeline> timelines) {
  Causes causes;
  for (const AddressSpace& space : bundle.regions().shared()) {
    std::vector<Tenant> all;
    for (size_t i = 0; i < timelines.size(); ++i) {
      std::vector<Tenant> own =
          tenantsOf(space.region, bundle.entries[i].program, timelines[i], bundle.options.reuseMemory);
      if (space.keeps != AddressSpace::Keeps::Nothing) {
        all.insert(all.end(), own.begin(), own.end());
      } else if (coveredBytes(own) > coveredBytes(all)) {
        // The entries take turns in the region, so the one that fills it most stands for all.
        all = std::move(own);
      }
    }
    (space.isConstant() ? causes.padding : causes.fragmentation) += space.bytes - addTenants(all, causes.bytes);
  }
  return causes;
}

}  // namespace ingot
