#include "schedule/entries.h"

#include <algorithm>
#include <utility>

#include "kernels/conv/shared_filters.h"
#include "schedule/constant_index.h"
#include "schedule/program_verifier.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// Gives the region's size.
int64_t shareConstants(std::span<Program> programs, Region region) {
  ConstantIndex index;
  std::vector<std::vector<Buffer*>> groups;
  for (Program& program : programs) {
    for (Buffer& buffer : program.buffers) {
      if (buffer.region != region) continue;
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
  for (auto* list : {&program.inputs, &program.states, &program.outputs}) {
    for (Placeholder& placeholder : *list) placeholder.offset = program.buffers[placeholder.buffer].offset;
  }
}

int64_t shareRegion(std::span<Program> programs, const AddressSpace& space, int64_t alignment) {
  if (space.isConstant()) return roundUp(shareConstants(programs, space.region), alignment);
  int64_t end = 0;
  for (Program& program : programs) {
    const int64_t start = space.keeps == AddressSpace::Keeps::Values ? end : 0;
    moveBuffers(program, space.region, start);
    end = std::max(end, start + roundUp(program.regions[space.region].bytes, alignment));
  }
  return end;
}

void shareRegions(std::span<Program> programs) {
  Regions shared = programs.front().regions;
  for (const Program& program : programs) shared.alignment = std::max(shared.alignment, program.regions.alignment);
  for (AddressSpace& space : shared.spaces) space.bytes = shareRegion(programs, space, shared.alignment);
  for (Program& program : programs) {
    program.regions = shared;
    verifyProgram(program);
  }
}

}  // namespace

std::vector<Program> scheduleEntries(std::span<const Graph> graphs, const Target& target, ScheduleOptions options) {
  std::vector<Program> programs;
  if (graphs.size() == 1) {
    programs.push_back(schedule(graphs.front(), target, options));
    return programs;
  }
  SharedFilters filters;
  for (const Graph& graph : graphs) filters.add(graph);
  options.sharedFilters = &filters;
  options.keepInputs = true;

  // The mutable regions do not depend on the schedules, and what they leave of the limit is for the activations.
  const std::optional<int64_t> limit = std::exchange(options.ramLimit, std::nullopt);
  int64_t mutables = 0;
  for (const Graph& graph : graphs) {
    mutables += programs.emplace_back(schedule(graph, target, options)).regions[Region::Mutable].bytes;
  }
  for (size_t i = 0; limit && i < graphs.size(); ++i) {
    options.ramLimit = *limit - mutables + programs[i].regions[Region::Mutable].bytes;
    programs[i] = schedule(graphs[i], target, options);
  }
  shareRegions(programs);
  return programs;
}

}  // namespace ingot
