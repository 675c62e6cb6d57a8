#include "schedule/entries.h"

#include <algorithm>
#include <map>
#include <utility>

#include "kernels/conv/shared_filters.h"
#include "schedule/banks.h"
#include "schedule/constant_index.h"
#include "schedule/port_regions.h"
#include "schedule/program_verifier.h"
#include "schedule/regions.h"
#include "schedule/tenancy.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot {
namespace {

/// Each model counts its seals from the start, so those of two do not keep apart what only some trainings make equal.
bool mayBeEqualByChance(const Tensor& contents) {
  constexpr int64_t fewestNeverEqual = 32;
  return contents.seal() && (contents.elements() < fewestNeverEqual || contents.withSeal({}).uniformValue());
}

/// Gives the region's size.
int64_t shareConstants(std::span<Program> programs, Region region, std::span<const std::string> sources) {
  ConstantIndex ofAll;
  std::map<std::string, ConstantIndex> ofSource;
  std::vector<std::vector<Buffer*>> groups;
  for (size_t entry = 0; entry < programs.size(); ++entry) {
    for (Buffer& buffer : programs[entry].buffers) {
      if (buffer.region != region) continue;
      ConstantIndex& index = !sources.empty() && mayBeEqualByChance(buffer.contents) ? ofSource[sources[entry]] : ofAll;
      const int group = index.findOrAdd(buffer.contents, static_cast<int>(groups.size()));
      if (group == std::ssize(groups)) groups.emplace_back();
      groups[group].push_back(&buffer);
    }
  }
  int64_t end = 0;
  for (const std::vector<Buffer*>& equals : groups) {
    for (const Buffer* buffer : equals) end = roundUp(end, buffer->alignment);
    for (Buffer* buffer : equals) buffer->offset = end;
    end += equals.front()->bytes;
  }
  return end;
}

void moveBuffers(Program& program, Region region, int64_t distance) {
  for (Buffer& buffer : program.buffers) {
    if (buffer.region == region) buffer.offset += distance;
  }
  locatePlaceholders(program);
}

/// For entries that share their ports' memory, or a state.
int64_t planTogether(std::span<Program> programs, Region region, const ScheduleOptions& options) {
  const Tenancy tenancy(programs, options, /*reuse=*/false);
  Tenancy::Tenants tenants = tenancy.all();
  std::erase_if(tenants, [&](size_t tenant) { return tenancy.buffer(tenant).region != region; });
  const OffsetPlan plan = tenancy.plan(tenants);
  tenancy.settle(tenants, region, plan);
  for (Program& program : programs) locatePlaceholders(program);
  return plan.height;
}

int64_t shareRegion(std::span<Program> programs, const AddressSpace& space, int64_t alignment,
                    const ScheduleOptions& options) {
  if (space.isConstant()) return roundUp(shareConstants(programs, space.region, options.sources), alignment);
  const bool keepsValues = space.keeps == AddressSpace::Keeps::Values;
  if (keepsValues && (options.memory.sharePorts || std::ranges::any_of(programs, &Program::sharesState)))
    return roundUp(planTogether(programs, space.region, options), alignment);
  int64_t end = 0;
  for (Program& program : programs) {
    const int64_t start = keepsValues ? end : 0;
    moveBuffers(program, space.region, start);
    end = std::max(end, start + roundUp(program.regions[space.region].bytes, alignment));
  }
  return end;
}

void shareRegions(std::span<Program> programs, const ScheduleOptions& options) {
  int64_t alignment = 1;
  for (const Program& program : programs) alignment = std::max(alignment, program.regions.alignment);
  for (const AddressSpace& space : programs.front().regions.shared()) {
    const int64_t bytes = shareRegion(programs, space, alignment, options);
    for (Program& program : programs) program.regions[space.region].bytes = bytes;
  }
  for (Program& program : programs) program.regions.alignment = alignment;
}

void markSharedStates(std::span<Program> programs, std::span<const SharedState> shared) {
  for (const auto& [name, entries] : shared) {
    for (const size_t entry : entries) {
      for (Placeholder& state : programs[entry].states) state.isShared |= state.name == name;
    }
  }
}

/// In the mutable region and the activations.
std::vector<Program> scheduleInRegions(std::span<const Graph> graphs, const Target& target, ScheduleOptions options) {
  std::vector<Program> programs(graphs.size());
  if (graphs.size() == 1 && !options.memory.portPointers) {
    programs.front() = schedule(graphs.front(), target, options);
    return programs;
  }
  const auto join = [&] {
    markSharedStates(programs, options.sharedStates);
    if (options.memory.portPointers) std::ranges::for_each(programs, givePortsRegions);
    if (programs.size() > 1) shareRegions(programs, options);
  };
  SharedFilters filters;
  for (const Graph& graph : graphs) filters.add(graph);
  options.sharedFilters = &filters;
  options.keepInputs = true;

  // The mutable region does not depend on the schedules, and what it leaves of the limit is for the activations.
  const std::optional<int64_t> limit = std::exchange(options.ramLimit, std::nullopt);
  Dims ownBytes;
  for (size_t i = 0; i < graphs.size(); ++i) {
    programs[i] = schedule(graphs[i], target, options);
    ownBytes.push_back(programs[i].regions[Region::Mutable].bytes);
  }
  join();
  if (!limit) return programs;
  const int64_t left = *limit - programs.front().regions[Region::Mutable].bytes;
  for (size_t i = 0; i < graphs.size(); ++i) {
    options.ramLimit = left + ownBytes[i];
    programs[i] = schedule(graphs[i], target, options);
  }
  join();
  return programs;
}

/// Tries ever smaller schedules, and at last the smallest. The banks together may take more than the regions did, since
/// each has its own peak, so a schedule within the RAM limit may still be too large.
std::vector<Program> scheduleInBanks(std::span<const Graph> graphs, const Target& target, ScheduleOptions options) {
  constexpr int mostTries = 5;
  const bool canShrink = options.reuseMemory && (options.goal != Goal::Ram || options.ramLimit);
  options.keepInputs = !options.overwriteInputs && !options.ramLimit;
  const std::optional<int64_t> limit = options.ramLimit;
  int64_t capacity = 0;
  for (const MemoryBank& bank : options.memory.banks) capacity += bank.bytes;

  for (int tries = 1;; ++tries) {
    std::vector<Program> programs = scheduleInRegions(graphs, target, options);
    const int64_t undivided = programs.front().regions.ram();
    placeInBanks(programs, options);
    const AddressSpace last = programs.front().regions.shared().back();
    const int64_t overflow = last.bytes - *last.capacity;
    const int64_t beyondLimit = limit ? programs.front().regions.ram() - *limit : 0;
    const bool isLastTry = !canShrink || options.ramLimit == 0;
    const bool wasSmallest = options.ramLimit && undivided > *options.ramLimit;
    if (overflow <= 0 && (beyondLimit <= 0 || isLastTry || wasSmallest)) return programs;
    if (isLastTry) {
      const bool mayOverwrite = options.keepInputs && canShrink && graphs.size() == 1 && !options.memory.portPointers;
      unsupported("no schedule fits the banks; the smallest needs --bank {}={}{}", last.name, last.bytes,
                  mayOverwrite ? ", or perhaps less with --overwrite-inputs" : "");
    }
    const int64_t smaller = undivided - std::max(overflow > 0 ? overflow : beyondLimit, undivided / 16);
    options.ramLimit = wasSmallest || tries == mostTries - 1 ? 0 : std::clamp<int64_t>(smaller, 0, capacity);
  }
}

}  // namespace

std::vector<Program> scheduleEntries(std::span<const Graph> graphs, const Target& target,
                                     const ScheduleOptions& options) {
  std::vector<Program> programs = options.memory.banks.empty() ? scheduleInRegions(graphs, target, options)
                                                               : scheduleInBanks(graphs, target, options);
  for (Program& program : programs) {
    const int64_t preface = roundUp(options.prefaceBytes, program.regions.alignment);
    moveBuffers(program, Region::Constants, preface);
    program.regions[Region::Constants].bytes += preface;
    verifyProgram(program);
  }
  return programs;
}

}  // namespace ingot
