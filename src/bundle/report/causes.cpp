#include "bundle/report/causes.h"

#include <algorithm>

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

/// Gives the bytes that they cover.
int64_t addTenants(std::vector<Tenant> tenants, std::map<Purpose, int64_t>& bytes) {
  std::ranges::stable_sort(tenants, {}, [](const Tenant& tenant) { return tenant.buffer->offset; });
  int64_t covered = 0;
  int64_t total = 0;
  for (const auto& [buffer, purpose] : tenants) {
    const int64_t added = extendCover(covered, *buffer);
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
  int64_t mostActivations = 0;
  for (size_t i = 0; i < timelines.size(); ++i) {
    const auto tenants = [&](Region region) {
      return tenantsOf(region, bundle.entries[i].program, timelines[i], bundle.options.reuseMemory);
    };
    std::ranges::copy(tenants(Region::Constants), std::back_inserter(constants));
    std::ranges::copy(tenants(Region::Mutable), std::back_inserter(mutables));
    std::map<Purpose, int64_t> ignored;
    if (const int64_t bytes = addTenants(tenants(Region::Activations), ignored); bytes > mostActivations) {
      mostActivations = bytes;
      activations = tenants(Region::Activations);
    }
  }
  Causes causes;
  causes.padding = bundle.sizes().constants - addTenants(constants, causes.bytes);
  causes.fragmentation = bundle.sizes().ram() - addTenants(mutables, causes.bytes);
  causes.fragmentation -= addTenants(activations, causes.bytes);
  return causes;
}

}  // namespace ingot
