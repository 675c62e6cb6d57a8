#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "schedule/program.h"

struct RowPort;

namespace ingot {

/// Keeps the ports that go by rows outside the bundle's regions, in a block that driver/row_ports.h describes.
class RowPortStore {
 public:
  explicit RowPortStore(const Program& program);

  int64_t bytes() const { return bytes_; }
  /// The block is aligned to a word.
  void place(std::span<std::byte> block) { block_ = block; }
  std::span<std::byte> block() const { return block_; }
  /// At the start of the block.
  RowPort* table() const;

  /// Before each inference.
  void rewind() const;
  void put(const Placeholder& input, const Tensor& values) const;
  Tensor take(const Placeholder& output) const;
  /// An internal error if a row was moved out of turn or, by an inference that `finished`, not at all.
  void check(bool finished) const;

 private:
  struct Slot {
    int64_t offset = 0;
    int64_t rows = 0;
    int64_t rowBytes = 0;
  };

  std::vector<Slot> slots_;
  int64_t bytes_ = 0;
  std::span<std::byte> block_;
};

}  // namespace ingot
