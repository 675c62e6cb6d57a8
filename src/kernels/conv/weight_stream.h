// A kernel's constants in the order in which it reads them, so that one pointer walks through them all. A stream is
// made of sections, each padded so that the next one starts aligned.
#pragma once

#include <cstddef>
#include <vector>

#include "graph/tensor.h"
#include "kernels/val.h"

namespace ingot {

/// Writes in the target's byte order.
class StreamWriter {
 public:
  explicit StreamWriter(const Target& target) : target_(target) {}

  /// Appends `count` neighbouring elements, then zeros up to `padded` elements.
  void append(const Tensor& values, int64_t first, int64_t count = 1, int64_t padded = 0);
  void append(Scalar value);
  void appendZeros(DType dtype, int64_t count);
  void endSection();

  int64_t size() const { return static_cast<int64_t>(bytes_.size()); }
  Tensor finish() &&;

 private:
  const Target& target_;
  std::vector<std::byte> bytes_;
};

Tensor tensorOfBytes(std::vector<std::byte> bytes);

/// Gives the address of a section of `elements`, and moves `stream`, a pointer to bytes, past it.
Val takeSection(Val& stream, DType dtype, int64_t elements);

/// Where the next section starts, given a pointer to the end of one's contents, which take so many bytes.
Val afterPadding(Val end, int64_t contentBytes);

/// Covers channels with a loop over whole blocks, then one shorter block. `body` takes a block's first channel, its
/// size and its place in the stream, and gives the next block's place.
void forEachChannelBlock(int64_t channels, int block, Val stream, const std::function<Val(Val, int, Val)>& body);

}  // namespace ingot
