#include "schedule/banks.h"

#include <algorithm>
#include <set>

#include "schedule/regions.h"
#include "schedule/tenancy.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/identifier.h"
#include "support/limits.h"

namespace ingot {
namespace {

using Tenants = Tenancy::Tenants;

struct FilledBank {
  Tenants tenants;
  OffsetPlan plan;
};

/// Takes each that keeps the live bytes within the budget at every moment.
Tenants firstThatFit(const Tenancy& tenancy, const Tenants& waiting, int64_t budget) {
  Dims load(tenancy.moments());
  Tenants taken;
  for (const size_t tenant : waiting) {
    const LiveBuffer& life = tenancy.life(tenant);
    const std::span<int64_t> moments = std::span(load).subspan(life.lower, life.upper - life.lower);
    const int64_t bytes = roundUp(life.size, life.alignment);
    if (std::ranges::max(moments) + bytes > budget) continue;
    for (int64_t& live : moments) live += bytes;
    taken.push_back(tenant);
  }
  return taken;
}

FilledBank fillBank(const Tenancy& tenancy, const Tenants& waiting, int64_t capacity) {
  const PlanOptions briefly{.capacity = capacity, .steps = PlanOptions::defaultSteps / 8};
  Tenants tenants = waiting;
  // Live bytes that fit may still leave gaps that do not.
  for (int64_t budget = capacity; tenancy.plan(tenants, briefly).fit != Fit::Fits; budget -= capacity / 16 + 1)
    tenants = firstThatFit(tenancy, waiting, budget);
  OffsetPlan least = tenancy.plan(tenants);
  return {tenants, least.height <= capacity ? std::move(least) : tenancy.plan(tenants, briefly)};
}

/// `waiting` is in the order of preference.
std::vector<FilledBank> fillBanks(const Tenancy& tenancy, Tenants waiting, const Dims& capacities) {
  std::vector<FilledBank> banks;
  for (const int64_t capacity : std::span(capacities).first(capacities.size() - 1)) {
    const Tenants& taken = banks.emplace_back(fillBank(tenancy, waiting, capacity)).tenants;
    const std::set<size_t> gone(taken.begin(), taken.end());
    std::erase_if(waiting, [&](size_t tenant) { return gone.contains(tenant); });
  }
  banks.push_back({waiting, tenancy.plan(waiting)});
  return banks;
}

std::vector<FilledBank> divideAmongBanks(const Tenancy& tenancy, const Dims& capacities) {
  const auto bytes = [&](size_t tenant) { return tenancy.life(tenant).size; };
  const auto busyness = [&](size_t tenant) { return tenancy.accesses(tenant) / std::max<double>(bytes(tenant), 1); };
  Tenants order = tenancy.all();
  std::ranges::stable_sort(order, std::greater(), busyness);
  std::vector<FilledBank> busiestFirst = fillBanks(tenancy, order, capacities);
  if (busiestFirst.back().plan.height <= capacities.back() || capacities.size() == 1) return busiestFirst;

  // Small buffers may have kept a large one out of the only bank that holds it.
  std::ranges::stable_sort(order, std::greater(), bytes);
  std::vector<FilledBank> largestFirst = fillBanks(tenancy, order, capacities);
  return largestFirst.back().plan.height < busiestFirst.back().plan.height ? largestFirst : busiestFirst;
}

/// The regions of ports move up or down behind the banks.
void replaceRamRegions(Program& program, const std::vector<AddressSpace>& banks) {
  std::vector<AddressSpace>& spaces = program.regions.spaces;
  const int distance = static_cast<int>(std::ssize(banks) - std::ranges::count_if(spaces, &AddressSpace::isRam));
  const auto moved = [&](Region region) { return static_cast<Region>(static_cast<int>(region) + distance); };
  for (Buffer& buffer : program.buffers) {
    if (program.regions[buffer.region].isPort()) buffer.region = moved(buffer.region);
  }
  for (AddressSpace& space : spaces) {
    if (space.isPort()) space.region = moved(space.region);
  }
  std::erase_if(spaces, [](const AddressSpace& space) { return space.isRam(); });
  spaces.insert(spaces.begin() + 1, banks.begin(), banks.end());
}

}  // namespace

void checkBanks(std::span<const MemoryBank> banks) {
  if (banks.size() > limits::banks) usageError("--bank may be given at most {} times", limits::banks);
  std::set<std::string> names;
  for (const auto& [name, bytes] : banks) {
    if (legalIdentifier(name) != name || name.starts_with('_'))
      usageError("--bank: a name is a letter, and then letters, digits and underscores, not {:?}", name);
    if (!names.insert(upperCase(name)).second) usageError("--bank: two banks are named {}", name);
    if (bytes < 1) usageError("--bank: {} cannot have {} bytes", name, bytes);
  }
}

void placeInBanks(std::span<Program> programs, const ScheduleOptions& options) {
  const int64_t alignment = programs.front().regions.alignment;
  Dims capacities;
  for (const MemoryBank& bank : options.memory.banks) capacities.push_back(roundDown(bank.bytes, alignment));
  const Tenancy tenancy(programs, options, options.reuseMemory);
  const std::vector<FilledBank> filled = divideAmongBanks(tenancy, capacities);

  std::vector<AddressSpace> banks;
  for (const auto& [name, bytes] : options.memory.banks) {
    const int64_t height = filled[banks.size()].plan.height;
    banks.push_back(bankSpace(static_cast<Region>(1 + banks.size()), name, bytes));
    banks.back().bytes = roundUp(height, alignment);
  }
  for (Program& program : programs) replaceRamRegions(program, banks);
  for (size_t i = 0; i < banks.size(); ++i) tenancy.settle(filled[i].tenants, banks[i].region, filled[i].plan);

  for (Program& program : programs) {
    locatePlaceholders(program);
    for (const auto* list : {&program.inputs, &program.states, &program.outputs}) {
      for (const Placeholder& tensor : *list) {
        if (tensor.rows || !program.regions[tensor.region].isBank()) continue;
        for (Program& any : programs) any.regions[tensor.region].keeps = AddressSpace::Keeps::Values;
      }
    }
  }
}

}  // namespace ingot
