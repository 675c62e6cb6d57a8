#pragma once

#include "kernels/tiles/tile.h"

namespace ingot {

/// A multiply-add that serves one vector of channels: sums[c] += sum over k < depth of x[k] * weights[c * depth + k].
struct MultiplyAdd {
  std::string name;
  TileInput input;
  /// The weights' type in memory, and in a register.
  DType stored;
  DType factor;
  int lanes = 1;
  Work work{.multiplyAdds = 1};
  bool multipliesWordPairs = false;
  /// Registers that it needs besides its operands'.
  int temporaries = 0;
  /// `x` has its `depth` elements repeated for each lane. If empty, plain arithmetic does the same.
  std::function<Val(Val sums, Val x, Val weights)> emit;

  /// The weights are stored as int8 though their centred values do not fit. One more sum, of a pixel's inputs, makes
  /// up for their zero point.
  bool sumsInputs = false;

  int depth() const { return input.granule; }
};

/// Adds, in every shape that the registers hold, the tile that repeats an input element across a vector and multiplies
/// it with vectors of channels.
void addOuterProductTiles(const ProductProblem& problem, MultiplyAdd step, const KernelOptions& options, Tiles& tiles);

/// Adds those of a step for weights of int8, if the problem is of bytes.
void addByteTiles(const ProductProblem& problem, MultiplyAdd step, const KernelOptions& options, Tiles& tiles);

}  // namespace ingot
