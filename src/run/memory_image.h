#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "schedule/program.h"

namespace ingot {

/// A program's regions in one block, each between guard bytes. The constants are in place, and the others
/// hold garbage. Each region has exactly the alignment that the program asks for, and no more.
class MemoryImage {
 public:
  /// The first `headerBytes` are the caller's, and start as zeros.
  MemoryImage(const Program& program, const Target& target, int64_t headerBytes = 0);

  /// Aligned to a page.
  std::span<std::byte> bytes() const { return bytes_; }
  std::span<std::byte> region(Region region) const { return regions_[static_cast<size_t>(region)]; }
  const std::vector<std::span<std::byte>>& regions() const { return regions_; }

  void scrambleActivations();
  /// An internal error if a guard byte has changed.
  void checkGuards() const;

 private:
  std::unique_ptr<std::byte[]> storage_;
  std::span<std::byte> bytes_;
  std::vector<std::span<std::byte>> regions_;
  /// Those that keep nothing from one call to the next.
  std::vector<std::span<std::byte>> scratch_;
  int scrambles_ = 0;
};

}  // namespace ingot
