#include "schedule/regions.h"

#include <algorithm>
#include <numeric>

#include "schedule/views.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

void dropUnusedBuffers(Program& program) {
  const Lifetimes lifetimes = findLifetimes(program);
  std::vector<int> renumbered(program.buffers.size());
  std::vector<Buffer> kept;
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    if (lifetimes.buffers[i].size() == 0) continue;
    renumbered[i] = static_cast<int>(kept.size());
    kept.push_back(std::move(program.buffers[i]));
  }
  program.buffers = std::move(kept);
  for (Block* block : {&program.inference, &program.reset})
    replaceBuffers(*block, [&](int i) { return renumbered[i]; });
  for (auto* list : {&program.inputs, &program.states, &program.outputs}) {
    for (Placeholder& placeholder : *list) placeholder.buffer = renumbered[placeholder.buffer];
  }
  for (PermittedOverlap& overlap : program.overlaps) {
    overlap.leader = renumbered[overlap.leader];
    overlap.follower = renumbered[overlap.follower];
  }
}

int64_t placeByLifetime(Program& program, int64_t searchSteps) {
  const OffsetPlan plan = planOffsets(problemOfRegion(program, workingRegion(program)), {.steps = searchSteps});
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    if (program.buffers[i].region == workingRegion(program)) program.buffers[i].offset = plan.offsets[i];
  }
  return plan.height;
}

}  // namespace

Region workingRegion(const Program& program) { return program.inputsSurvive ? Region::Activations : Region::Mutable; }

bool isWorking(const Program& program, Region region) {
  return program.regions.hasBanks() ? program.regions[region].isBank() : region == workingRegion(program);
}

OffsetProblem problemOfRegion(const Program& program, Region region) {
  const Lifetimes lifetimes = findLifetimes(program);
  OffsetProblem problem{.overlaps = program.overlaps};
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    const Range lifetime = lifetimes.buffers[i];
    const bool counts = buffer.region == region && lifetime.size() > 0;
    problem.buffers.push_back(counts ? LiveBuffer{lifetime.begin, lifetime.end, buffer.bytes, buffer.alignment}
                                     : LiveBuffer{0, 1, 0, 1});
  }
  return problem;
}

int64_t placeInTurn(Program& program, Region region) {
  int64_t end = 0;
  for (Buffer& buffer : program.buffers) {
    if (buffer.region != region) continue;
    buffer.offset = roundUp(end, buffer.alignment);
    end = buffer.offset + buffer.bytes;
  }
  return end;
}

void locatePlaceholders(Program& program) {
  for (auto* list : {&program.inputs, &program.states, &program.outputs}) {
    for (Placeholder& placeholder : *list) {
      placeholder.region = program.buffers[placeholder.buffer].region;
      placeholder.offset = program.buffers[placeholder.buffer].offset;
    }
  }
}

int64_t workingBytes(const Program& program, size_t buffer) {
  const Buffer& found = program.buffers[buffer];
  return isWorking(program, found.region) ? roundUp(found.bytes, found.alignment) : 0;
}

Dims liveBytes(const Program& program, const Lifetimes& lifetimes) {
  Dims bytes(lifetimes.steps.size() + 1);
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    bytes[lifetimes.buffers[i].begin] += workingBytes(program, i);
    bytes[lifetimes.buffers[i].end] -= workingBytes(program, i);
  }
  bytes.pop_back();
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  return bytes;
}

int64_t peakBytes(const Program& program) { return std::ranges::max(liveBytes(program, findLifetimes(program))); }

std::vector<int> layersAtPeak(const Program& program) {
  const Lifetimes lifetimes = findLifetimes(program);
  Dims bytes = liveBytes(program, lifetimes);
  for (const auto& [a, b, distance] : program.overlaps) {
    const Buffer& first = program.buffers[a];
    const Buffer& second = program.buffers[b];
    if (first.region != second.region) continue;
    const int64_t shared =
        std::min(first.offset + first.bytes, second.offset + second.bytes) - std::max(first.offset, second.offset);
    const int64_t end = std::min(lifetimes.buffers[a].end, lifetimes.buffers[b].end);
    for (int64_t now = std::max(lifetimes.buffers[a].begin, lifetimes.buffers[b].begin); now < end; ++now) {
      bytes[now] -= std::max<int64_t>(shared, 0);
    }
  }
  const Dims moments = momentsOfSteps(program, lifetimes);
  const int64_t peak = std::max_element(bytes.begin() + 1, bytes.begin() + moments.back()) - bytes.begin();
  const auto next = std::ranges::upper_bound(moments, peak);
  std::vector<int> layers;
  for (int64_t now = *(next - 1); next != moments.end() && now < *next; ++now) {
    const auto* call = lifetimes.steps[now] ? std::get_if<Call>(&lifetimes.steps[now]->action) : nullptr;
    if (call) layers.push_back(call->layer);
  }
  return layers;
}

void replanConstants(Program& program) {
  dropUnusedBuffers(program);
  program.regions[Region::Constants].bytes =
      roundUp(placeInTurn(program, Region::Constants), program.regions.alignment);
}

void planRegions(Program& program, int64_t alignment, bool reuse, int64_t searchSteps) {
  dropUnusedBuffers(program);
  for (const Buffer& buffer : program.buffers) alignment = std::max(alignment, buffer.alignment);
  program.regions.alignment = alignment;
  for (AddressSpace& space : program.regions.spaces) {
    const bool byLifetime = reuse && space.region == workingRegion(program);
    const int64_t end = byLifetime ? placeByLifetime(program, searchSteps) : placeInTurn(program, space.region);
    space.bytes = roundUp(end, alignment);
  }
  locatePlaceholders(program);
}

}  // namespace ingot
