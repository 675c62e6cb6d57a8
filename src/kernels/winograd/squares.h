// An image as overlapping squares of m + 2 pixels, each of which gives a square of m outputs.
#pragma once

#include "kernels/conv/problem.h"

namespace ingot {

/// Whether it is an ungrouped 3x3 convolution of stride 1, with constant weights.
bool dividesIntoSquares(const ProductProblem& problem);
/// Whether its inputs and weights are bytes, whose transforms fit int16, and its sums are int32.
bool hasByteFactors(const ProductProblem& problem);

/// The problem whose pixels are the squares.
ProductProblem squaresOf(ProductProblem problem, int m);
/// The input rows under the squares that hold these rows of outputs.
Range inputRowsOfSquares(const ProductProblem& squares, Range outputRows);

/// The matrix product at one position of so many squares, whose factors the kernel has in scratch.
ProductProblem productAtPosition(ProductProblem squares, int64_t rows, int64_t columns);

/// Along one axis, the whole numbers by which a position takes the filter's three taps.
using TapFactors = std::array<int64_t, 3>;
/// Those of m = 2, doubled.
inline constexpr std::array<TapFactors, 4> tapsOfTwo{{{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}}};
/// For each position, int16 [channels, outputChannels], from the centred integer weights.
std::vector<Tensor> transformIntegerFilter(const ProductProblem& problem, std::span<const TapFactors> factors);

}  // namespace ingot
