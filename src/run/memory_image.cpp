#include "run/memory_image.h"

#include <algorithm>

#include "bundle/weights.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot {
namespace {

constexpr int64_t pageBytes = 4096;
constexpr int64_t guardBytes = 256;
constexpr std::byte guard{0xE3};
/// The first reads as NaN, and the second as a large number of any type.
constexpr std::byte garbage[] = {std::byte{0xFF}, std::byte{0x5B}};

}  // namespace

MemoryImage::MemoryImage(const Program& program, const Target& target, int64_t headerBytes) {
  const Regions& regions = program.regions;
  Dims offsets;
  int64_t end = headerBytes;
  for (const AddressSpace& space : regions.spaces) {
    const int64_t alignment = space.isPort() ? sizeOf(space.element) : regions.alignment;
    offsets.push_back(roundUp(end + guardBytes, 2 * alignment) + alignment);
    end = offsets.back() + space.bytes + guardBytes;
  }

  const int64_t alignment = std::max(pageBytes, regions.alignment);
  size_t room = end + alignment;
  storage_ = std::make_unique_for_overwrite<std::byte[]>(room);
  void* start = storage_.get();
  bytes_ = {static_cast<std::byte*>(std::align(alignment, end, start, room)), static_cast<size_t>(end)};

  std::ranges::fill(bytes_.first(headerBytes), std::byte{0});
  std::ranges::fill(bytes_.subspan(headerBytes), guard);
  for (const AddressSpace& space : regions.spaces) {
    regions_.push_back(bytes_.subspan(offsets[regions_.size()], space.bytes));
    if (space.keeps == AddressSpace::Keeps::Values) std::ranges::fill(regions_.back(), garbage[0]);
    if (space.keeps == AddressSpace::Keeps::Nothing || space.keeps == AddressSpace::Keeps::Output)
      scratch_.push_back(regions_.back());
  }
  auto next = region(Region::Constants).begin();
  writeConstants(program, target, [&](std::span<const std::byte> piece) { next = std::ranges::copy(piece, next).out; });
}

void MemoryImage::scrambleActivations() {
  for (const std::span<std::byte> region : scratch_) std::ranges::fill(region, garbage[scrambles_ % 2]);
  ++scrambles_;
}

void MemoryImage::checkGuards() const {
  const auto intact = [](const std::byte* start) { return std::count(start, start + guardBytes, guard) == guardBytes; };
  for (const std::span<std::byte> region : regions_) {
    ensure(intact(region.data() - guardBytes) && intact(region.data() + region.size()),
           "the generated code wrote outside its regions");
  }
}

}  // namespace ingot
