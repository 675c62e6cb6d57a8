#include "kernels/conv/winograd.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include <fmt/core.h>

#include "kernels/conv/band.h"
#include "kernels/conv/winograd_guard.h"
#include "kernels/conv/winograd_transform.h"
#include "kernels/tiles/tile.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

constexpr int64_t floatBytes = sizeof(float);
constexpr int64_t cacheLineFloats = 16;
/// The taps that no position holds as they are.
constexpr std::array innerTaps{1, 3, 4, 5, 7};

/// The image as overlapping squares of m + 2 pixels, each of which gives a square of m outputs.
ProductProblem squaresOf(ProductProblem problem, int m) {
  for (WindowAxis& axis : problem.window) axis = {m + 2, m, 1, axis.before, axis.after + m};
  problem.outputHeight = ceilDiv(problem.outputHeight, m);
  problem.outputWidth = ceilDiv(problem.outputWidth, m);
  for (ProductProblem& use : problem.uses) use = squaresOf(use, m);
  return problem;
}

/// Enough squares to reuse each weight well, and few enough that their factors stay in the cache.
int64_t squareRowsPerChunk(const ProductProblem& squares) {
  const int64_t wanted = std::clamp<int64_t>(squares.outputChannels / 2, 12, 96);
  int64_t rows = std::min(ceilDiv(wanted, squares.outputWidth), squares.outputHeight);
  while (squares.outputHeight % rows != 0) rows += 2 * rows > squares.outputHeight ? 1 : -1;
  return rows;
}

/// The matrix product at one position, over a chunk's squares.
ProductProblem productOf(ProductProblem squares) {
  squares.outputHeight = squareRowsPerChunk(squares);
  squares.window = {};
  for (ProductProblem& use : squares.uses) use = productOf(use);
  return squares;
}

/// for each chunk of squares: transform the inputs; for each block of channels: multiply at each position, transform
/// the products, finish
///
/// A square that the guard finds uneven is summed again, directly. Squares lie at fixed places in the image, and the
/// guard goes by the whole filter, so the result does not depend on the rows or channels that one call computes.
///
/// The stream holds, for each block, every position's weights, the bias and the epilogue's constants; and then, for
/// each block, the inner taps.
class WinogradKernel : public ProductKernel {
 public:
  WinogradKernel(const Node& node, const ProductProblem& original, int m, const KernelOptions& options)
      : ProductKernel(node, original, LayoutNeed::DenseLastAxis, options),
        m_(m),
        side_(m + 2),
        squares_(squaresOf(original, m)),
        product_(productOf(squares_)),
        tile_(chooseTile(product_, options)),
        band_(squares_, {DType::F32}),
        wholeFilter_(*(options.whole ? *options.whole : node).operands[1].constant()) {
    ownFacts().summation = m == 2 ? Summation::Winograd2 : Summation::Winograd4;
  }

  void addConstants(const KernelOptions& options) override {
    streamInput_ = addInput(packStream(options.target));
    scalesInput_ = addInput(channelScales(wholeFilter_));
  }

  double cycles(int64_t rowCount) const override {
    const int64_t rows = chunkRows(rowCount);
    const int lanes = tile_->shape().lanes;
    const auto vectors =
        static_cast<double>(ceilDiv(problem().channels, lanes) + ceilDiv(problem().outputChannels, lanes));
    // Each element of a square is transformed along both axes, and passes through memory in between.
    const double transforms = vectors * cyclesOf({.simple = 7, .loads = 3, .stores = 3, .onVectors = true}, core());
    const int64_t squares = rows * squares_.outputWidth;
    const double chunk = tile_->cyclesOfPixels(squares, core()) + static_cast<double>(squares) * transforms;
    const double waits = cyclesToFetch(product_.groupWeightBytes(), core());
    return cyclesOfRows(rowCount,
                        side_ * side_ * (static_cast<double>(ceilDiv(ceilDiv(rowCount, m_), rows)) * chunk + waits));
  }

  /// The weights grow and the rounding errors too, so a small gain is not worth having.
  double price() const override { return ProductKernel::price() / 0.85; }

  std::string description() const override { return fmt::format("conv 3x3, winograd {0}x{0}, {1}", m_, tile_->name()); }

  std::optional<RowRange> rowsNeeded(size_t input, Range outputRows) const override {
    if (input != imageInput) return ProductKernel::rowsNeeded(input, outputRows);
    return RowRange{problem().rowAxis, squares_.inputRows({outputRows.begin / m_, ceilDiv(outputRows.end, m_)})};
  }

  int64_t scratchBytes(int64_t rowCount) const override {
    const int64_t rows = chunkRows(rowCount);
    const int64_t floats = side_ * side_ * (factorStride(rows) + productStride(rows)) + sizesType(rows).elements();
    return bandBytes(rows) + floats * floatBytes + rows * squares_.outputWidth;
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    problem().forEachImage(code, [&](const Vals& outer) {
      const Operand image = problem().image(arguments.inputs[imageInput], outer);
      Chunk chunk{arguments, epilogue().images(problem(), arguments, outer), chunkRows(arguments.rowCount)};
      chunk.factors = reinterpret(arguments.scratch + bandBytes(chunk.rows), DType::F32);
      chunk.products = chunk.factors + side_ * side_ * factorStride(chunk.rows);
      chunk.sizes = chunk.products + side_ * side_ * productStride(chunk.rows);
      chunk.uneven = reinterpret(chunk.sizes + sizesType(chunk.rows).elements(), DType::Bool);
      const Val end = quotient(arguments.firstRow + (arguments.rowCount + m_ - 1), m_);
      code.loop(quotient(arguments.firstRow, m_), end, chunk.rows, {}, [&](Val firstRow, const Vals&) {
        chunk.firstRow = firstRow;
        chunk.band = band_.stage(image, firstRow, chunk.rows, arguments.scratch, inputZero(code, arguments), goal());
        findUnevenSquares(chunk);
        transformSquares(chunk);
        const Val stream = arguments.inputs[streamInput_].base;
        forEachChannelBlock(problem().outputChannels, tile_->shape().channels, stream,
                            [&](Val first, int count, Val place) {
                              const Val after = multiply(chunk, count, place);
                              sumSquares(chunk, first, count, place);
                              return finish(chunk, first, count, after);
                            });
        return Vals{};
      });
    });
  }

 private:
  /// Rows are those of squares. Factors lie as [position][square][channel], and so do a block's products, whose
  /// first positions then take the sums of the square's outputs.
  struct Chunk {
    const KernelArguments& arguments;
    std::vector<Operand> images;
    int64_t rows = 0;
    Val firstRow;
    Operand band;
    Val factors;
    Val products;
    /// The guard's: one for each pixel of the band, and one for each square.
    Val sizes;
    Val uneven;
  };

  int64_t chunkRows(int64_t rowCount) const { return std::min(product_.outputHeight, ceilDiv(rowCount, m_)); }
  int64_t bandBytes(int64_t rows) const { return roundUp(band_.bytes(rows), cacheLineFloats * floatBytes); }

  TensorType sizesType(int64_t rows) const { return {DType::F32, {rows * m_ + 2, squares_.outputWidth * m_ + 2, 1}}; }

  /// An odd number of cache lines, so that the positions of one square do not evict each other.
  int64_t positionStride(int64_t rows, int64_t channels) const {
    return (ceilDiv(rows * squares_.outputWidth * channels, cacheLineFloats) | 1) * cacheLineFloats;
  }
  int64_t factorStride(int64_t rows) const { return positionStride(rows, problem().channels); }
  int64_t productStride(int64_t rows) const { return positionStride(rows, tile_->shape().channels); }

  Tensor packStream(const Target& target) {
    const Tensor& filter = *problem().weights;
    const std::vector<Tensor> positions = transformFilter(filter, m_);
    const Tensor bias = epilogue().bias({});
    StreamWriter stream(target);
    const auto packBlocks = [&](const std::vector<Tensor>& matrices, const std::function<void(int64_t, int)>& after) {
      for (int64_t first = 0; first < problem().outputChannels; first += tile_->shape().channels) {
        const int count =
            static_cast<int>(std::min<int64_t>(tile_->shape().channels, problem().outputChannels - first));
        for (const Tensor& weights : matrices) {
          const int64_t start = stream.size();
          tile_->pack(stream, weights, first, count);
          stream.endSection();
          matrixBytes_[count] = stream.size() - start;
        }
        if (after) after(first, count);
      }
    };
    packBlocks(positions, [&](int64_t first, int count) {
      stream.append(bias, first, count, roundUp(count, tile_->shape().lanes));
      stream.endSection();
      epilogue().pack(stream, first, count);
    });
    innerTapsOffset_ = stream.size();
    const TensorType& type = positions[0].type();
    std::vector<Tensor> taps;
    for (const int tap : innerTaps) {
      taps.emplace_back(type, filter.data().share(filter.data().span().subspan(tap * type.bytes(), type.bytes())));
    }
    packBlocks(taps, {});
    return std::move(stream).finish();
  }

  /// `transform` of each column of a square, which gives the rows of the result.
  std::vector<Vals> transformColumns(Val first, int64_t rowStride, int64_t columnStride, int lanes,
                                     Vals (*transform)(const Vals&)) const {
    std::vector<Vals> rows;
    for (int x = 0; x < side_; ++x) {
      Vals column;
      for (int y = 0; y < side_; ++y) column.push_back(load(first + (y * rowStride + x * columnStride), lanes));
      column = transform(column);
      rows.resize(column.size());
      for (size_t y = 0; y < column.size(); ++y) rows[y].push_back(column[y]);
    }
    return rows;
  }

  void findUnevenSquares(const Chunk& chunk) const {
    CodeBuilder& code = *chunk.sizes.builder;
    const Operand sizes{Layout::dense(sizesType(chunk.rows)), chunk.sizes};
    measurePixels(chunk.band, chunk.arguments.inputs[scalesInput_], sizes);
    repeat(code, chunk.rows, [&](Val row) {
      const Val rows = indexConstant(code, problem().outputHeight) - (chunk.firstRow + row) * m_;
      repeat(code, squares_.outputWidth, [&](Val column) {
        const Val columns = indexConstant(code, problem().outputWidth) - column * m_;
        store(chunk.uneven + row * squares_.outputWidth + column,
              isUneven(sizes.at({row * m_, column * m_}), sizes.layout.strides[0], m_, rows, columns));
      });
    });
  }

  void transformSquares(const Chunk& chunk) const {
    const Operand& band = chunk.band;
    CodeBuilder& code = *band.base.builder;
    const int64_t channels = problem().channels;
    repeat(code, chunk.rows, [&](Val row) {
      repeat(code, squares_.outputWidth, [&](Val column) {
        forEachBlock(code, channels, tile_->shape().lanes, [&](Val channel, int64_t lanes) {
          const Val to = chunk.factors + (row * squares_.outputWidth + column) * channels + channel;
          const std::vector<Vals> rows =
              transformColumns(band.at({row * m_, column * m_, channel}), band.layout.strides[0], channels,
                               static_cast<int>(lanes), transformInputs);
          for (int y = 0; y < side_; ++y) {
            const Vals factors = transformInputs(rows[y]);
            for (int x = 0; x < side_; ++x) store(to + (y * side_ + x) * factorStride(chunk.rows), factors[x]);
          }
        });
      });
    });
  }

  Vals zeroSums(CodeBuilder& code, int channels) const {
    const int lanes = tile_->shape().lanes;
    return Vals(ceilDiv(channels, lanes), constant(code, Scalar::ofReal(DType::F32, 0), lanes));
  }

  /// Gives the stream after the block's weights.
  Val multiply(const Chunk& chunk, int channels, Val stream) const {
    CodeBuilder& code = *stream.builder;
    const TileShape& shape = tile_->shape();
    const Vals zeros = zeroSums(code, channels);
    return repeat(code, side_ * side_, {stream}, [&](Val position, const Vals& weights) {
      const Val factors = chunk.factors + position * factorStride(chunk.rows);
      const Val products = chunk.products + position * productStride(chunk.rows);
      Val next;
      forEachBlock(code, chunk.rows * squares_.outputWidth, shape.pixels, [&](Val first, int64_t count) {
        Patches patches{product_.patch()};
        for (int64_t i = 0; i < count; ++i) patches.pixels.push_back(factors + (first + i) * problem().channels);
        next = weights[0];
        const Lookahead lookahead{quotient(first, shape.pixels),
                                  ceilDiv(chunk.rows * squares_.outputWidth, shape.pixels)};
        const Sums sums = tile_->accumulate({patches, channels, zeros, {}, lookahead}, next);
        for (int64_t i = 0; i < count; ++i) {
          for (size_t v = 0; v < zeros.size(); ++v)
            store(products + (first + i) * shape.channels + v * shape.lanes, sums[i][v]);
        }
      });
      return Vals{next};
    })[0];
  }

  /// `weights` is the block's place in the stream.
  void sumSquares(const Chunk& chunk, Val firstChannel, int channels, Val weights) const {
    CodeBuilder& code = *weights.builder;
    const int lanes = tile_->shape().lanes;
    const int64_t stride = productStride(chunk.rows);
    repeat(code, chunk.rows * squares_.outputWidth, [&](Val square) {
      const Val products = chunk.products + square * tile_->shape().channels;
      const auto transform = [&](Val vector) {
        const Val first = products + vector * lanes;
        const std::vector<Vals> rows = transformColumns(first, side_ * stride, stride, lanes, transformProducts);
        for (int y = 0; y < m_; ++y) {
          const Vals sums = transformProducts(rows[y]);
          for (int x = 0; x < m_; ++x) store(first + (y * m_ + x) * stride, sums[x]);
        }
      };
      when(
          load(chunk.uneven + square), [&] { sumDirectly(chunk, square, products, firstChannel, channels, weights); },
          [&] { repeat(code, ceilDiv(channels, lanes), transform); });
    });
  }

  Val weightsOfTap(const Chunk& chunk, Val tap, Val firstChannel, int channels, Val positions) const {
    const int64_t bytes = matrixBytes_.at(channels);
    const Val row = quotient(tap, 3);
    const Val column = remainder(tap, 3);
    const Val corner = positions + (quotient(row, 2) * side_ + quotient(column, 2)) * ((side_ - 1) * bytes);
    const Val block = quotient(firstChannel, tile_->shape().channels);
    const Val inner = chunk.arguments.inputs[streamInput_].base + innerTapsOffset_ +
                      block * (std::ssize(innerTaps) * matrixBytes_.rbegin()->second);
    // Before an inner tap lie one corner in the first row, two in the second, and three in the third.
    return select(equal((row | column) & 1, 0), corner, inner + (tap - row - 1) * bytes);
  }

  void sumDirectly(const Chunk& chunk, Val square, Val sums, Val firstChannel, int channels, Val positions) const {
    CodeBuilder& code = *sums.builder;
    const TileShape& shape = tile_->shape();
    const Vals zeros = zeroSums(code, channels);
    const Val top = quotient(square, squares_.outputWidth) * m_;
    const Val left = remainder(square, squares_.outputWidth) * m_;
    const int pixels = static_cast<int>(std::bit_floor<unsigned>(std::min(m_, shape.pixels)));
    repeat(code, 9, [&](Val tap) {
      const Val weights = weightsOfTap(chunk, tap, firstChannel, channels, positions);
      repeat(code, m_ * m_ / pixels, [&](Val span) {
        const Val first = span * pixels;
        const Val inputs = chunk.band.at(
            {top + quotient(first, m_) + quotient(tap, 3), left + remainder(first, m_) + remainder(tap, 3)});
        Patches patches{product_.patch()};
        for (int i = 0; i < pixels; ++i) patches.pixels.push_back(inputs + i * problem().channels);
        Val stream = weights;
        const Sums terms = tile_->accumulate({patches, channels, zeros}, stream);
        for (int i = 0; i < pixels; ++i) {
          for (size_t v = 0; v < zeros.size(); ++v) {
            const Val sum = sums + (first + i) * productStride(chunk.rows) + v * shape.lanes;
            store(sum, terms[i][v] + select(equal(tap, 0), zeros[v], load(sum, shape.lanes)));
          }
        }
      });
    });
  }

  /// Gives the next block's place in the stream.
  Val finish(const Chunk& chunk, Val firstChannel, int channels, Val stream) const {
    CodeBuilder& code = *stream.builder;
    const int lanes = tile_->shape().lanes;
    const int64_t vectors = ceilDiv(channels, lanes);
    const int64_t stride = productStride(chunk.rows);
    const Val bias = takeSection(stream, DType::F32, vectors * lanes);
    const Val firstRow = chunk.arguments.firstRow;
    const Val top = chunk.firstRow * m_;
    const Val end = min(top + chunk.rows * m_, firstRow + chunk.arguments.rowCount);
    code.loop(max(top, firstRow), end, 1, {}, [&](Val row, const Vals&) {
      const Val products = chunk.products + quotient(row - top, m_) * (squares_.outputWidth * tile_->shape().channels) +
                           remainder(row, m_) * (m_ * stride);
      forEachBlock(code, problem().outputWidth, m_, [&](Val column, int64_t count) {
        Sums sums(m_);
        for (int64_t v = 0; v < vectors; ++v) {
          const Val first = products + quotient(column, m_) * tile_->shape().channels + v * lanes;
          const Val added = load(bias + v * lanes, lanes);
          for (int x = 0; x < m_; ++x) sums[x].push_back(load(first + x * stride, lanes) + added);
        }
        Val constants = stream;
        epilogue().store(chunk.arguments,
                         {chunk.images, {row, column, static_cast<int>(count)}, firstChannel, channels}, sums,
                         constants);
      });
      return Vals{};
    });
    epilogue().takeConstants(stream, channels);
    return stream;
  }

  int m_;
  int side_;
  ProductProblem squares_;
  ProductProblem product_;
  std::unique_ptr<Tile> tile_;
  Band band_;
  Tensor wholeFilter_;
  size_t streamInput_ = 0;
  size_t scalesInput_ = 0;
  /// In the stream: the bytes of one position or tap, by the channels of its block; and where the inner taps start.
  std::map<int, int64_t> matrixBytes_;
  int64_t innerTapsOffset_ = 0;
};

bool suitsWinograd(const ProductProblem& problem, const KernelOptions& options) {
  const auto isPlain = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride == 1 && axis.dilation == 1; };
  const int lanes = options.target.lanes(DType::F32);
  if (lanes == 1 || options.target.core().runsFromFlash || options.goal == Goal::Size) return false;
  if (problem.input != DType::F32 || problem.filter != DType::F32 || problem.accumulator != DType::F32) return false;
  if (!problem.weights || problem.isSealed || problem.groups != 1 || problem.inputZero != 0 || problem.filterZero != 0)
    return false;
  if (!std::ranges::all_of(problem.window, isPlain) || problem.channels < 8 || problem.outputChannels == 1)
    return false;
  return options.whole || usesAllInputs(problem.weights->reshaped({3, 3, problem.channels, problem.outputChannels}));
}

}  // namespace

template <int m>
std::unique_ptr<ProductKernel> makeWinogradKernel(const Node& node, const ProductProblem& problem,
                                                  const KernelOptions& options) {
  return suitsWinograd(problem, options) ? std::make_unique<WinogradKernel>(node, problem, m, options) : nullptr;
}

template std::unique_ptr<ProductKernel> makeWinogradKernel<2>(const Node&, const ProductProblem&, const KernelOptions&);
template std::unique_ptr<ProductKernel> makeWinogradKernel<4>(const Node&, const ProductProblem&, const KernelOptions&);

}  // namespace ingot
