#pragma once

#include "kernels/kernel.h"

namespace ingot {

/// Neighbouring pixels of an image, in row-major order.
struct PixelSpan {
  Val row;
  /// Counted from the start of `row`.
  Val column;
  int count = 1;
  /// If the span may run on into later rows, the length of a row; otherwise 0.
  int64_t wrapsAt = 0;

  /// Where each pixel lies in an image of [rows, columns, channels].
  Vals addressesIn(const Operand& image) const;
};

/// Whether all pixels of an image whose rows are `width` long lie at equal distances.
bool isEvenlySpaced(const Layout& image, int64_t width);

}  // namespace ingot
