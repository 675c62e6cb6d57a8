#include "schedule/regions.h"

#include <algorithm>

#include "schedule/lifetimes.h"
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

int64_t placeByLifetime(Program& program) {
  const OffsetPlan plan = planOffsets(workingProblem(program));
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    if (program.buffers[i].region == workingRegion(program)) program.buffers[i].offset = plan.offsets[i];
  }
  return plan.height;
}

}  // namespace

Region workingRegion(const Program& program) { return program.inputsSurvive ? Region::Activations : Region::Mutable; }

OffsetProblem workingProblem(const Program& program) {
  const Lifetimes lifetimes = findLifetimes(program);
  OffsetProblem problem;
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    const Range lifetime = lifetimes.buffers[i];
    const bool counts = buffer.region == workingRegion(program) && lifetime.size() > 0;
    problem.buffers.push_back(counts ? LiveBuffer{lifetime.begin, lifetime.end, buffer.bytes, buffer.alignment}
                                     : LiveBuffer{0, 1, 0, 1});
  }
  return problem;
}

void planRegions(Program& program, int64_t alignment, bool reuse) {
  dropUnusedBuffers(program);
  const auto place = [&](Region region) {
    const bool byLifetime = reuse && region == workingRegion(program);
    return roundUp(byLifetime ? placeByLifetime(program) : placeInTurn(program, region), alignment);
  };
  program.sizes = {place(Region::Constants), place(Region::Mutable), place(Region::Activations), alignment};
  for (auto* list : {&program.inputs, &program.states, &program.outputs}) {
    for (Placeholder& placeholder : *list) placeholder.offset = program.buffers[placeholder.buffer].offset;
  }
}

}  // namespace ingot
