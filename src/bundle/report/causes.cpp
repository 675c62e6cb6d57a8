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
  const bool onlyAtPeak = reusesMemory && region == workingRegion(program);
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
  std::vector<Tenant> constants;
  std::vector<Tenant> mutables;
  // The entries take turns in the activation region, so the one that fills it most stands for all.
  std::vector<Tenant> activations;
  for (size_t i = 0; i < timelines.size(); ++i) {
    const auto tenants = [&](Region region) {
      return tenantsOf(region, bundle.entries[i].program, timelines[i], bundle.options.reuseMemory);
    };
    std::ranges::copy(tenants(Region::Constants), std::back_inserter(constants));
    std::ranges::copy(tenants(Region::Mutable), std::back_inserter(mutables));
    std::vector<Tenant> own = tenants(Region::Activations);
    if (coveredBytes(own) > coveredBytes(activations)) activations = std::move(own);
  }
  Causes causes;
  causes.padding = bundle.sizes().constants - addTenants(constants, causes.bytes);
  causes.fragmentation = bundle.sizes().ram() - addTenants(mutables, causes.bytes);
  causes.fragmentation -= addTenants(activations, causes.bytes);
  return causes;
}

}  // namespace ingot
