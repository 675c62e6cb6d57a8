#include "kernels/winograd/vector_kernel.h"

#include <algorithm>

#include <fmt/core.h>

#include "kernels/tiles/tile_choice.h"
#include "kernels/winograd/squares.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

constexpr int64_t cacheLineBytes = 64;

/// Over a chunk: enough squares to reuse each weight well, and few enough that their factors stay in the cache.
ProductProblem productOfChunk(const ProductProblem& squares) {
  const int64_t wanted = std::clamp<int64_t>(squares.outputChannels / 2, 12, 96);
  int64_t rows = std::min(ceilDiv(wanted, squares.outputWidth), squares.outputHeight);
  while (squares.outputHeight % rows != 0) rows += 2 * rows > squares.outputHeight ? 1 : -1;
  const int64_t chunksInRow = std::max<int64_t>(squares.outputWidth / wanted, 1);
  ProductProblem product = productAtPosition(squares, rows, ceilDiv(squares.outputWidth, chunksInRow));
  for (ProductProblem& use : product.uses) use = productOfChunk(use);
  return product;
}

}  // namespace

bool suitsVectorWinograd(const ProductProblem& problem, const KernelOptions& options) {
  return options.target.core().caches && options.target.lanes(problem.accumulator) > 1 && options.goal != Goal::Size &&
         dividesIntoSquares(problem) && problem.channels >= 8 && problem.outputChannels > 1;
}

VectorWinogradKernel::VectorWinogradKernel(const Node& node, const ProductProblem& original, int m, TileInput factors,
                                           const KernelOptions& options)
    : ProductKernel(node, original, LayoutNeed::DenseLastAxis, options),
      m_(m),
      target_(options.target),
      squares_(squaresOf(original, m)),
      product_(productOfChunk(squares_)),
      tile_(chooseTile(product_, options)),
      band_(squares_, factors) {}

void VectorWinogradKernel::packBlocks(StreamWriter& stream, const std::vector<Tensor>& matrices,
                                      const std::function<void(int64_t, int)>& after) {
  for (int64_t first = 0; first < problem().outputChannels; first += tile_->shape().channels) {
    const int count = static_cast<int>(std::min<int64_t>(tile_->shape().channels, problem().outputChannels - first));
    for (const Tensor& weights : matrices) {
      const int64_t start = stream.size();
      tile_->pack(stream, weights, first, count);
      stream.endSection();
      matrixBytes_[count] = stream.size() - start;
    }
    if (after) after(first, count);
  }
}

void VectorWinogradKernel::addConstants(const KernelOptions& options) {
  const Tensor biases = bias();
  StreamWriter stream(options.target);
  packBlocks(stream, transformedFilter(), [&](int64_t first, int count) {
    stream.append(biases, first, count, roundUp(count, tile_->shape().lanes));
    stream.endSection();
    epilogue().pack(stream, first, count);
  });
  packMore(stream);
  streamInput_ = addInput(std::move(stream).finish());
}

double VectorWinogradKernel::cycles(int64_t rowCount) const {
  const int64_t rows = chunkRows(rowCount);
  const auto vectors = static_cast<double>(ceilDiv(problem().channels, target_.lanes(product_.input)) +
                                           ceilDiv(problem().outputChannels, tile_->shape().lanes));
  // Each element of a square is transformed along both axes, and passes through memory in between.
  const double transforms = vectors * cyclesOf({.simple = 7, .loads = 3, .stores = 3, .onVectors = true}, core());
  const auto cyclesOfChunk = [&](int64_t columns) {
    return tile_->cyclesOfPixels(rows * columns, core()) + static_cast<double>(rows * columns) * transforms;
  };
  const int64_t wholeChunks = squares_.outputWidth / chunkColumns();
  const double ofRows = static_cast<double>(wholeChunks) * cyclesOfChunk(chunkColumns()) +
                        cyclesOfChunk(squares_.outputWidth % chunkColumns());
  const double waits = cyclesToFetch(product_.groupWeightBytes(), core());
  return cyclesOfRows(rowCount,
                      side() * side() * (static_cast<double>(ceilDiv(ceilDiv(rowCount, m_), rows)) * ofRows + waits));
}

std::string VectorWinogradKernel::description() const {
  return fmt::format("conv 3x3, winograd {0}x{0}, {1}", m_, tile_->name());
}

std::optional<RowRange> VectorWinogradKernel::rowsNeeded(size_t input, Range outputRows) const {
  if (input != imageInput) return ProductKernel::rowsNeeded(input, outputRows);
  return RowRange{problem().rowAxis, inputRowsOfSquares(squares_, outputRows)};
}

int64_t VectorWinogradKernel::chunkRows(int64_t rowCount) const {
  return std::min(product_.outputHeight, ceilDiv(rowCount, m_));
}

int64_t VectorWinogradKernel::bandBytes(int64_t rows) const { return roundUp(band_.bytes(rows), cacheLineBytes); }

/// An odd number of cache lines, so that the positions of one square do not evict each other.
int64_t VectorWinogradKernel::positionStride(int64_t rows, int64_t channels, DType dtype) const {
  const int64_t line = cacheLineBytes / sizeOf(dtype);
  return (ceilDiv(rows * chunkColumns() * channels, line) | 1) * line;
}

int64_t VectorWinogradKernel::factorBytes(int64_t rows) const {
  return side() * side() * positionStride(rows, problem().channels, product_.input) * sizeOf(product_.input);
}

int64_t VectorWinogradKernel::productBytes(int64_t rows) const {
  const DType dtype = product_.accumulator;
  return side() * side() * positionStride(rows, tile_->shape().channels, dtype) * sizeOf(dtype);
}

int64_t VectorWinogradKernel::scratchBytes(int64_t rowCount) const {
  const int64_t rows = chunkRows(rowCount);
  return bandBytes(rows) + factorBytes(rows) + productBytes(rows);
}

void VectorWinogradKernel::emit(CodeBuilder& code, const KernelArguments& arguments) const {
  // The last chunk is computed whole, even if the call's squares do not fill it.
  const int64_t rows = chunkRows(arguments.rowCount);
  const bool startsOnSquare = code.knownInteger(arguments.firstRow).value_or(arguments.firstRowStep) % m_ == 0;
  const bool mayPassEnd = startsOnSquare ? ceilDiv(arguments.rowCount, m_) % rows != 0 : rows > 1;
  problem().forEachImage(code, [&](const Vals& outer) {
    const Operand image = problem().image(arguments.inputs[imageInput], outer);
    Chunk chunk{arguments, epilogue().images(problem(), arguments, outer), rows};
    const Val factors = arguments.scratch + bandBytes(chunk.rows);
    chunk.factors = reinterpret(factors, product_.input);
    chunk.products = reinterpret(factors + factorBytes(chunk.rows), product_.accumulator);
    chunk.moreScratch = factors + (factorBytes(chunk.rows) + productBytes(chunk.rows));
    chunk.factorStride = positionStride(chunk.rows, problem().channels, product_.input);
    chunk.productStride = positionStride(chunk.rows, tile_->shape().channels, product_.accumulator);
    const Val end = quotient(arguments.firstRow + (arguments.rowCount + m_ - 1), m_);
    code.loop(quotient(arguments.firstRow, m_), end, chunk.rows, {}, [&](Val firstRow, const Vals&) {
      chunk.firstRow = firstRow;
      const Operand band =
          band_.stage(image, firstRow, chunk.rows, arguments.scratch, inputZero(code, arguments), goal(), mayPassEnd);
      forEachBlock(code, problem().outputWidth, chunkColumns() * m_, [&](Val left, int64_t width) {
        chunk.firstColumn = quotient(left, m_);
        chunk.columns = ceilDiv(width, m_);
        chunk.width = width;
        chunk.band = {band.layout, band.base + left * problem().channels};
        chunk.band.layout.type.shape[1] = chunk.columns * m_ + 2;
        emitChunk(chunk);
      });
      return Vals{};
    });
  });
}

void VectorWinogradKernel::emitChunk(const Chunk& chunk) const {
  transformSquares(chunk);
  const int blockChannels = tile_->shape().channels;
  forEachChannelBlock(problem().outputChannels, blockChannels, streamOf(chunk), [&](Val first, int count, Val place) {
    const Block block{first, count, place};
    const Val after = multiply(chunk, block);
    repeat(*first.builder, chunk.squares(),
           [&](Val square) { sumSquare(chunk, block, square, chunk.products + square * blockChannels); });
    return finish(chunk, block, after);
  });
}

/// `transform` of each column of a square, which gives the rows of the result.
std::vector<Vals> VectorWinogradKernel::transformColumns(Val first, int64_t rowStride, int64_t columnStride, int lanes,
                                                         Transform transform) const {
  std::vector<Vals> rows;
  for (int x = 0; x < side(); ++x) {
    Vals column;
    for (int y = 0; y < side(); ++y) column.push_back(load(first + (y * rowStride + x * columnStride), lanes));
    column = (this->*transform)(column);
    rows.resize(column.size());
    for (size_t y = 0; y < column.size(); ++y) rows[y].push_back(column[y]);
  }
  return rows;
}

void VectorWinogradKernel::transformSquares(const Chunk& chunk) const {
  const Operand& band = chunk.band;
  CodeBuilder& code = *band.base.builder;
  const int64_t channels = problem().channels;
  repeat(code, chunk.rows, [&](Val row) {
    repeat(code, chunk.columns, [&](Val column) {
      forEachBlock(code, channels, code.target().lanes(product_.input), [&](Val channel, int64_t lanes) {
        const Val to = chunk.factors + (row * chunk.columns + column) * channels + channel;
        const std::vector<Vals> rows =
            transformColumns(band.at({row * m_, column * m_, channel}), band.layout.strides[0], channels,
                             static_cast<int>(lanes), &VectorWinogradKernel::factorsOf);
        for (int y = 0; y < side(); ++y) {
          const Vals factors = factorsOf(rows[y]);
          for (int x = 0; x < side(); ++x) store(to + (y * side() + x) * chunk.factorStride, factors[x]);
        }
      });
    });
  });
}

Sums VectorWinogradKernel::productsOf(Val pixels, int64_t count, int channels, Val& weights,
                                      std::optional<Lookahead> lookahead) const {
  const int lanes = tile_->shape().lanes;
  const Val zero = constant(*pixels.builder, Scalar::ofInteger(product_.accumulator, 0), lanes);
  Patches patches{product_.patch()};
  for (int64_t i = 0; i < count; ++i) patches.pixels.push_back(pixels + i * problem().channels);
  return tile_->accumulate({patches, channels, Vals(ceilDiv(channels, lanes), zero), {}, lookahead}, weights);
}

/// Gives the stream after the block's weights.
Val VectorWinogradKernel::multiply(const Chunk& chunk, const Block& block) const {
  CodeBuilder& code = *block.weights.builder;
  const TileShape& shape = tile_->shape();
  const bool staysCached = side() * side() * product_.groupWeightBytes() <= core().caches->secondLevelBytes / 2;
  return repeat(code, side() * side(), {block.weights}, [&](Val position, const Vals& weights) {
    const Val factors = chunk.factors + position * chunk.factorStride;
    const Val products = chunk.products + position * chunk.productStride;
    forEachBlock(code, chunk.squares(), shape.pixels, [&](Val first, int64_t count) {
      std::optional<Lookahead> lookahead;
      if (!staysCached) lookahead = {quotient(first, shape.pixels), ceilDiv(chunk.squares(), shape.pixels)};
      Val own = weights[0];
      const Sums sums = productsOf(factors + first * problem().channels, count, block.channels, own, lookahead);
      for (int64_t i = 0; i < count; ++i) {
        for (size_t v = 0; v < sums[i].size(); ++v)
          store(products + (first + i) * shape.channels + v * shape.lanes, sums[i][v]);
      }
    });
    return Vals{weights[0] + matrixBytes(block.channels)};
  })[0];
}

void VectorWinogradKernel::sumSquare(const Chunk& chunk, const Block& block, Val /*square*/, Val products) const {
  const int lanes = tile_->shape().lanes;
  const int64_t stride = chunk.productStride;
  repeat(*products.builder, ceilDiv(block.channels, lanes), [&](Val vector) {
    const Val first = products + vector * lanes;
    const std::vector<Vals> rows =
        transformColumns(first, side() * stride, stride, lanes, &VectorWinogradKernel::sumsOf);
    for (int y = 0; y < m_; ++y) {
      const Vals sums = sumsOf(rows[y]);
      for (int x = 0; x < m_; ++x) store(first + (y * m_ + x) * stride, outputOf(sums[x]));
    }
  });
}

/// Gives the next block's place in the stream.
Val VectorWinogradKernel::finish(const Chunk& chunk, const Block& block, Val stream) const {
  CodeBuilder& code = *stream.builder;
  const TileShape& shape = tile_->shape();
  const int64_t vectors = ceilDiv(block.channels, shape.lanes);
  const Val biases = takeSection(stream, product_.accumulator, vectors * shape.lanes);
  const Val firstRow = chunk.arguments.firstRow;
  const Val top = chunk.firstRow * m_;
  const Val end = min(top + chunk.rows * m_, firstRow + chunk.arguments.rowCount);
  code.loop(max(top, firstRow), end, 1, {}, [&](Val row, const Vals&) {
    const Val products = chunk.products + quotient(row - top, m_) * (chunk.columns * shape.channels) +
                         remainder(row, m_) * (m_ * chunk.productStride);
    forEachBlock(code, chunk.width, m_, [&](Val column, int64_t count) {
      Sums sums(m_);
      for (int64_t v = 0; v < vectors; ++v) {
        const Val first = products + quotient(column, m_) * shape.channels + v * shape.lanes;
        const Val added = load(biases + v * shape.lanes, shape.lanes);
        for (int x = 0; x < m_; ++x) sums[x].push_back(load(first + x * chunk.productStride, shape.lanes) + added);
      }
      const PixelSpan pixels{row, chunk.firstColumn * m_ + column, static_cast<int>(count)};
      Val constants = stream;
      epilogue().store(chunk.arguments, {chunk.images, pixels, block.firstChannel, block.channels}, sums, constants);
    });
    return Vals{};
  });
  epilogue().takeConstants(stream, block.channels);
  return stream;
}

}  // namespace ingot
