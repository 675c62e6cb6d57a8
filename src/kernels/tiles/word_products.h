#pragma once

#include "kernels/tiles/assembly.h"

namespace ingot {

/// The inner loop of a tile whose sums share words. Each step multiplies a few words with a few signed bytes:
///
///   sums[b * words + w] += wordsAt[step * words + w] * bytesAt[step * stepStride + b * byteStride]
struct WordProducts {
  int words = 1;
  int bytes = 1;
  int64_t stepStride = 1;
  int64_t byteStride = 1;
  Unrolling steps;

  /// The sums, the factors of one side, one of the other, a product, and two pointers.
  int registers() const { return words * bytes + std::min(words, bytes) + 4; }

  /// Maps the sums, and then `wordsAt` and `bytesAt`, to their values after the steps.
  Vals emit(const Vals& state) const;
};

}  // namespace ingot
