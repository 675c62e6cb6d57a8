#pragma once

#include "kernels/conv/problem.h"

namespace ingot {

/// How a tile wants its input.
struct TileInput {
  DType dtype;
  /// Added to each element.
  int64_t offset = 0;
  /// It reads whole multiples of this many elements, whatever the length of a run.
  int granule = 1;
  /// It is given a band even where the image would do, and so knows the strides. A tile's pixels are evenly spaced.
  bool isBanded = false;
  /// Each four bytes are widened in the order 0, 2, 1, 3, which takes no shuffle. The channels are a multiple of four.
  bool evensFirst = false;
  /// Each element is shifted left by this many places, after the offset is added. Only where bytes become unsigned.
  int shift = 0;

  bool operator==(const TileInput&) const = default;
};

/// The input rows under a few output rows, copied to scratch with their padding and in the type that a tile reads.
/// No tile has to know of borders, and the copy is small beside the products.
class Band {
 public:
  static bool isNeeded(const ProductProblem& problem, const TileInput& input);

  Band(const ProductProblem& problem, const TileInput& input) : problem_(problem), input_(input) {}

  Layout layout(int64_t outputRows) const;
  int64_t bytes(int64_t outputRows) const { return layout(outputRows).type.bytes(); }
  double cycles(int64_t outputRows, const Target& target) const;
  /// Gives the band as an image, whose first pixel is the first tap of the first output pixel. `zero` is the
  /// kernel's `inputZero`. With `mayPassEnd`, the rows may go beyond the last output row.
  Operand stage(const Operand& image, Val firstOutputRow, int64_t outputRows, Val scratch, Val zero, Goal goal,
                bool mayPassEnd = false) const;

 private:
  bool isPlainCopy() const { return input_.dtype == problem_.input && input_.offset == 0; }
  /// Whether bytes become unsigned halfwords, which a scalar core does two at a time.
  bool widensWords(const Target& target) const;
  void copyPixels(Val to, const Operand& image, Val row, int64_t pixels, int64_t pixelStride, Goal goal) const;
  void widenWords(Val to, Val from, int64_t count, int alignment, Goal goal) const;
  void fillPixels(Val to, int64_t pixels, Val zero, Goal goal) const;

  const ProductProblem& problem_;
  TileInput input_;
};

}  // namespace ingot
