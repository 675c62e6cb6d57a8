#include "schedule/shared_regions.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "support/arithmetic.h"

namespace ingot {
namespace {

/// Gives the region's size.
int64_t shareConstants(std::span<Program* const> programs) {
  // Byte order is changed by element, so equal bytes are not enough.
  std::map<std::pair<int, std::string_view>, size_t> groupByContents;
  std::vector<std::vector<Buffer*>> groups;
  for (Program* program : programs) {
    for (Buffer& buffer : program->buffers) {
      if (buffer.region != Region::Constants) continue;
      const SharedBytes& data = buffer.contents.data();
      const std::string_view bytes(reinterpret_cast<const char*>(data.data()), data.size());
      const auto [entry, isNew] = groupByContents.try_emplace({sizeOf(buffer.contents.dtype()), bytes}, groups.size());
      if (isNew) groups.emplace_back();
      groups[entry->second].push_back(&buffer);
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

void moveMutables(Program& program, int64_t distance) {
  for (Buffer& buffer : program.buffers) {
    if (buffer.region == Region::Mutable) buffer.offset += distance;
  }
  for (auto* list : {&program.inputs, &program.states, &program.outputs}) {
    for (Placeholder& placeholder : *list) placeholder.offset += distance;
  }
}

}  // namespace

void shareRegions(std::span<Program* const> programs) {
  if (programs.size() < 2) return;
  RegionSizes sizes;
  for (const Program* program : programs) sizes.alignment = std::max(sizes.alignment, program->sizes.alignment);
  sizes.constants = roundUp(shareConstants(programs), sizes.alignment);
  for (Program* program : programs) {
    moveMutables(*program, sizes.mutables);
    sizes.mutables += roundUp(program->sizes.mutables, sizes.alignment);
    sizes.activations = std::max(sizes.activations, roundUp(program->sizes.activations, sizes.alignment));
  }
  for (Program* program : programs) program->sizes = sizes;
}

}  // namespace ingot
