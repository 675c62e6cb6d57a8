#pragma once

#include <map>

#include "kernels/conv/product_base.h"
#include "kernels/tiles/tile.h"

namespace ingot {

/// Winograd's method on vectors of channels, in any arithmetic.
///
/// for each chunk of squares: transform the inputs; for each block of channels: multiply at each position, transform
/// the products, finish
///
/// Squares lie at fixed places in the image, so a result does not depend on the rows that one call computes. The
/// stream holds, for each block, every position's weights, the bias and the epilogue's constants.
class VectorWinogradKernel : public ProductKernel {
 public:
  /// False if the target has no tile for the factors.
  bool hasTile() const { return tile_ != nullptr; }

  void addConstants(const KernelOptions& options) override;
  double cycles(int64_t rowCount) const override;
  /// The weights grow, and so do the rounding errors of floats, so a small gain is not worth having.
  double price() const override { return ProductKernel::price() / 0.85; }
  std::string description() const override;
  std::optional<RowRange> rowsNeeded(size_t input, Range outputRows) const override;
  int64_t scratchBytes(int64_t rowCount) const override;
  void emit(CodeBuilder& code, const KernelArguments& arguments) const final;

 protected:
  /// Rows and columns are those of squares. Factors lie as [position][square][channel], and so do a block's products,
  /// whose first positions then take the sums of the square's outputs.
  struct Chunk {
    const KernelArguments& arguments;
    std::vector<Operand> images;
    int64_t rows = 0;
    int64_t columns = 0;
    Val firstRow;
    Val firstColumn;
    /// The columns of outputs.
    int64_t width = 0;
    /// From the chunk's first pixel on.
    Operand band;
    Val factors;
    Val products;
    int64_t factorStride = 0;
    int64_t productStride = 0;
    /// What follows the scratch that this class asks for.
    Val moreScratch;

    int64_t squares() const { return rows * columns; }
  };

  /// A block of channels, and its place in the stream.
  struct Block {
    Val firstChannel;
    int channels = 0;
    Val weights;
  };

  /// `factors` is what the band holds, and the tile multiplies.
  VectorWinogradKernel(const Node& node, const ProductProblem& original, int m, TileInput factors,
                       const KernelOptions& options);

  /// For each position, [channels, outputChannels].
  virtual std::vector<Tensor> transformedFilter() const = 0;
  virtual Tensor bias() const = 0;
  /// Along one axis: m + 2 inputs to as many factors, and m + 2 products to m sums.
  virtual Vals factorsOf(const Vals& inputs) const = 0;
  virtual Vals sumsOf(const Vals& products) const = 0;
  /// From what `sumsOf` gives along both axes.
  virtual Val outputOf(Val sum) const { return sum; }

  virtual void packMore(StreamWriter& /*stream*/) {}
  virtual void transformSquares(const Chunk& chunk) const;
  /// Leaves the sums of a square's outputs in place of its `products`.
  virtual void sumSquare(const Chunk& chunk, const Block& block, Val square, Val products) const;

  int m() const { return m_; }
  const Tile& tile() const { return *tile_; }
  int64_t chunkRows(int64_t rowCount) const;
  int64_t chunkColumns() const { return product_.outputWidth; }
  Val streamOf(const Chunk& chunk) const { return chunk.arguments.inputs[streamInput_].base; }
  /// Appends, for each block, its part of every matrix and then what `after` adds.
  void packBlocks(StreamWriter& stream, const std::vector<Tensor>& matrices,
                  const std::function<void(int64_t first, int count)>& after);
  /// Of one matrix, in a block of so many channels.
  int64_t matrixBytes(int channels) const { return matrixBytes_.at(channels); }
  /// Of `count` pixels that lie side by side, with one matrix of a block. Moves `weights` past it.
  Sums productsOf(Val pixels, int64_t count, int channels, Val& weights, std::optional<Lookahead> lookahead = {}) const;

 private:
  using Transform = Vals (VectorWinogradKernel::*)(const Vals&) const;

  int side() const { return m_ + 2; }
  int64_t bandBytes(int64_t rows) const;
  int64_t positionStride(int64_t rows, int64_t channels, DType dtype) const;
  int64_t factorBytes(int64_t rows) const;
  int64_t productBytes(int64_t rows) const;

  void emitChunk(const Chunk& chunk) const;
  std::vector<Vals> transformColumns(Val first, int64_t rowStride, int64_t columnStride, int lanes,
                                     Transform transform) const;
  Val multiply(const Chunk& chunk, const Block& block) const;
  Val finish(const Chunk& chunk, const Block& block, Val stream) const;

  int m_;
  /// Only while the program is planned.
  const Target& target_;
  ProductProblem squares_;
  ProductProblem product_;
  std::unique_ptr<Tile> tile_;
  Band band_;
  size_t streamInput_ = 0;
  std::map<int, int64_t> matrixBytes_;
};

/// What the kernels of both arithmetics ask of a problem and its target.
bool suitsVectorWinograd(const ProductProblem& problem, const KernelOptions& options);

}  // namespace ingot
