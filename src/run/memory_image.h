#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "schedule/program.h"

namespace ingot {

/// A program's three regions in one block, each between guard bytes. The constants are in place, and the other two
/// hold garbage. Each region has exactly the alignment that the program asks for, and no more.
class MemoryImage {
 public:
  /// The first `headerBytes` are the caller's, and start as zeros.
  MemoryImage(const Program& program, const Target& target, int64_t headerBytes = 0);

  /// Aligned to a page.
  std::span<std::byte> bytes() const { return bytes_; }
  std::span<std::byte> region(Region region) const { return regions_[static_cast<size_t>(region)]; }

  void scrambleActivations();
  /// An internal error if a guard byte has changed.
  void checkGuards() const;

 private:
  std::unique_ptr<std::byte[]> storage_;
  std::span<std::byte> bytes_;
  std::array<std::span<std::byte>, 3> regions_;
  int scrambles_ = 0;
};

}  // namespace ingot
