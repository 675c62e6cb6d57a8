// The sums of a depthwise layer on Armv6-M, where LLVM would keep them on the stack rather than in the high registers.
#pragma once

#include <utility>
#include <vector>

#include "kernels/conv/problem.h"

namespace ingot {

/// An input in one row of the windows along a span of pixels.
struct WindowInput {
  /// In pixels, from the span's origin.
  int64_t offset = 0;
  bool isPadding = false;
  /// Each is a pixel of the span, and its tap.
  std::vector<std::pair<int, int64_t>> uses;
};

/// The longest span that `sumArmv6mWindows` takes, or 0 if it does not suit.
int armv6mWindowSpan(const ProductProblem& problem, const Target& target);

struct WindowRows {
  /// The span's origin and the weights in the first row.
  Val origin;
  Val weights;
  /// At least one.
  Val count;
  int64_t pixelStride = 0;
  int64_t rowStride = 0;
  /// What stands for padding.
  Val zero;
};

/// Adds one channel's products to the span's sums. The inputs are in the order of their offsets.
Vals sumArmv6mWindows(const ProductProblem& problem, std::span<const WindowInput> inputs, const WindowRows& rows,
                      const Vals& sums);

}  // namespace ingot
