#pragma once

#include "kernels/conv/problem.h"
#include "kernels/select.h"

namespace ingot {

/// The input rows under a few output rows, copied to scratch with their padding and in the type that a tile reads.
/// No tile has to know of borders, and the copy is small beside the products.
class Band {
 public:
  /// Each element is converted to `dtype`, and gains `offset`.
  Band(const ProductProblem& problem, DType dtype, int64_t offset)
      : problem_(problem), dtype_(dtype), offset_(offset) {}

  int64_t bytes(int64_t outputRows) const { return layout(outputRows).type.bytes(); }
  /// Gives the band as an image, whose first pixel is the first tap of the first output pixel.
  Operand stage(const Operand& image, Val firstOutputRow, int64_t outputRows, Val scratch, Goal goal) const;

 private:
  Layout layout(int64_t outputRows) const;
  void copyPixels(Val to, Val from, int64_t pixels, int64_t pixelStride, Goal goal) const;
  void fillPixels(Val to, int64_t pixels, Goal goal) const;

  const ProductProblem& problem_;
  DType dtype_;
  int64_t offset_;
};

}  // namespace ingot
