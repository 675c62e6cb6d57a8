#pragma once

#include <optional>
#include <vector>

#include "kernels/conv/problem.h"

namespace ingot {

/// Helium's code for the depthwise sums of four channels at a few neighbouring pixels. A product takes a multiply, an
/// addition and about one load. Each of the three has a pipe that it holds for two cycles, so they are made to
/// alternate.
class HeliumSpan {
 public:
  static constexpr int lanes = 4;
  static constexpr int mostPixels = 5;
  /// Each has a pointer, and a widening load reaches only eight registers.
  static constexpr int mostRows = 7;

  /// The taps of a row of the window that lie inside the image, and which of the block's biases makes up for the
  /// others.
  struct Pixel {
    Range taps;
    int64_t bias = 0;

    bool operator==(const Pixel&) const = default;
  };

  HeliumSpan(const ProductProblem& problem, std::vector<Pixel> pixels);

  const std::vector<Pixel>& pixels() const { return pixels_; }
  /// Those that it reads, counted from the first pixel's first tap.
  Range columns() const { return columns_; }
  double cycles() const { return cycles_; }

  /// `rows` point at the first column that is read. The block has `biases` vectors, and then a vector of `weightType`
  /// for each tap. Gives each pixel's sums, and derives the pointers anew, so that no copy of them is kept meanwhile.
  Vals emit(Vals& rows, int64_t pixelStride, Val& block, int64_t biases, DType weightType) const;

 private:
  enum class Source : uint8_t { Input, Weight, Bias };
  enum Pipe : uint8_t { Memory, Multiplier, Adder };

  struct Load {
    Source source;
    int64_t row = 0;
    /// The column, the tap, or the pixel whose register a bias waits in.
    int64_t index = 0;
    int uses = 0;
  };
  struct Product {
    int pixel = 0;
    /// Among the loads.
    size_t input = 0;
    size_t weight = 0;
    /// Only of a pixel's first product.
    std::optional<size_t> bias;
  };
  /// Vector registers by their number. The first ones hold the pixels' sums.
  struct Instruction {
    Pipe pipe;
    int to = 0;
    int left = 0;
    int right = 0;
    Load load{};
  };
  class Scheduler;

  void listProducts(const ProductProblem& problem);

  std::vector<Pixel> pixels_;
  int64_t rowTaps_;
  Range columns_;
  /// In the order of their first use.
  std::vector<Load> loads_;
  std::vector<Product> products_;
  std::vector<Instruction> instructions_;
  int cycles_ = 0;
};

}  // namespace ingot
