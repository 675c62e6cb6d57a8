// The DSP extension's code for the depthwise sums of one channel at a few neighbouring pixels.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "graph/ops.h"
#include "kernels/val.h"

namespace ingot {

/// The products of one row of the window along a span of pixels, on words of two neighbouring inputs.
struct RowOfTaps {
  static constexpr int64_t noTap = -1;

  struct Product {
    int pixel = 0;
    int64_t inputWord = 0;
    size_t weightWord = 0;
    /// The halves that it multiplies, such as "bt"; "d" for both.
    std::string halves;
  };

  RowOfTaps(const WindowAxis& axis, int pixels);

  /// The taps in each. A shorter span needs no others, but may number them otherwise.
  std::vector<std::array<int64_t, 2>> weightWords;
  Dims inputWords;
  /// By their input word, and then their pixel.
  std::vector<Product> products;

 private:
  void addPair(int pixel, int64_t column, int64_t tap);
  void addSingle(int pixel, int64_t column, int64_t tap);
};

/// All rows of the window.
struct SmladSpan {
  const RowOfTaps& taps;
  int64_t rows = 1;
  /// From the inputs of one row of the window to those of the next.
  int64_t rowBytes = 0;
  /// Otherwise the rows are a loop, with a counter.
  bool writesOutRows = false;
  int inputRegisters = 1;

  /// The sums of the span's first `pixels`. `weights` are the taps' words, row after row.
  Vals emit(Val inputs, Val weights, Val bias, int pixels) const;
};

}  // namespace ingot
