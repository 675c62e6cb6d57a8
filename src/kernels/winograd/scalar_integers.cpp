// The filter's transform has halves. Doubled along each axis it is whole and fits 16 bits, as the inputs' transform
// does, and the sums come out exactly four times too large.
#include <algorithm>
#include <array>

#include "graph/reference/reference.h"
#include "kernels/conv/optimizer_hints.h"
#include "kernels/scalar/cast.h"
#include "kernels/tiles/arm_dsp.h"
#include "kernels/tiles/tile_choice.h"
#include "kernels/winograd/squares.h"
#include "kernels/winograd/winograd.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// Four times a sum must fit 32 bits.
constexpr int64_t mostSum = 1 << 29;
constexpr int squareSide = 4;
constexpr int squarePositions = squareSide * squareSide;

/// The matrix product at one position, over a row of squares.
ProductProblem halfwordProductOf(const ProductProblem& squares) {
  ProductProblem product = productAtPosition(squares, 1, squares.outputWidth);
  // The loop around the tile also transforms one square's products, and finishes them.
  product.finishing = {.cyclesPerResult = 8 + squares.finishing.cyclesPerResult / 2, .constants = 0};
  return product;
}

/// for each row of squares and tile of squares: transform the inputs; for each block of channels: multiply at each
/// position; for each channel and square: transform the products, finish
///
/// The stream holds, for each block, every position's weights, and then each channel's bias and constants. Scratch
/// holds the band, the factors as [position][square][channel], and a block's products as [position][channel][square].
class ScalarWinogradKernel : public ProductKernel {
 public:
  ScalarWinogradKernel(const Node& node, const ProductProblem& original, const KernelOptions& options)
      : ProductKernel(node, original, LayoutNeed::DenseLastAxis, options),
        target_(options.target),
        squares_(squaresOf(problem(), 2)),
        product_(halfwordProductOf(squares_)),
        tile_(chooseTile(product_, options)),
        band_(squares_, {problem().input}),
        inWords_(suitsSmlad(problem(), target_) && problem().channels % 4 == 0) {}

  std::string description() const override { return "conv 3x3, winograd 2x2, " + tile_->name(); }

  int64_t extraFlashBytes() const override {
    constexpr int64_t ofCode = 1 << 10;
    return squarePositions * product_.groupWeightBytes() - problem().groupWeightBytes() + ofCode;
  }

  std::optional<RowRange> rowsNeeded(size_t input, Range outputRows) const override {
    if (input != imageInput) return ProductKernel::rowsNeeded(input, outputRows);
    return RowRange{problem().rowAxis, inputRowsOfSquares(squares_, outputRows)};
  }

  int64_t scratchBytes(int64_t) const override {
    return bandBytes() + factorBytes() + squarePositions * productStride() * 4;
  }

  double cycles(int64_t rowCount) const override {
    const double ofInput =
        cyclesOf({.simple = inWords_ ? 52.0 : 36.0, .loads = 5, .furtherWords = 12, .stores = 16, .branches = 1},
                 core()) /
        (inWords_ ? 2 : 1);
    const double ofOutput =
        cyclesOf({.simple = 40, .loads = 10, .furtherWords = 12, .stores = 16, .branches = 2}, core());
    const double ofSquare =
        static_cast<double>(problem().channels) * ofInput + static_cast<double>(problem().outputChannels) * ofOutput;
    const double ofTile = squarePositions * tile_->cyclesOfPixels(tileSquares(), core());
    const double ofRow = band_.cycles(1, target_) + static_cast<double>(squares_.outputWidth) * ofSquare +
                         static_cast<double>(ceilDiv(squares_.outputWidth, tileSquares())) * ofTile;
    return cyclesOfRows(rowCount, static_cast<double>(ceilDiv(rowCount, 2)) * ofRow);
  }

  void addConstants(const KernelOptions& options) override {
    const std::vector<Tensor> positions = transformedFilter();
    const Tensor bias = epilogue().bias(problem().zeroPointTerms(problem().inputZero, 0, problem().patch().depth()));
    StreamWriter stream(options.target);
    for (int64_t first = 0; first < problem().outputChannels; first += tile_->shape().channels) {
      const int count = static_cast<int>(std::min<int64_t>(tile_->shape().channels, problem().outputChannels - first));
      for (const Tensor& weights : positions) {
        tile_->pack(stream, weights, first, count);
        stream.endSection();
      }
      for (int64_t channel = first; channel < first + count; ++channel) {
        stream.append(bias, channel);
        epilogue().pack(stream, channel, 1);
      }
    }
    streamInput_ = addInput(std::move(stream).finish());
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    problem().forEachImage(code, [&](const Vals& outer) {
      const Operand image = problem().image(arguments.inputs[imageInput], outer);
      Squares squares{arguments, epilogue().images(problem(), arguments, outer)};
      squares.factors = reinterpret(arguments.scratch + bandBytes(), DType::I16);
      squares.products = reinterpret(arguments.scratch + (bandBytes() + factorBytes()), DType::I32);
      const Val end = quotient(arguments.firstRow + (arguments.rowCount + 1), 2);
      code.loop(quotient(arguments.firstRow, 2), end, 1, {}, [&](Val row, const Vals&) {
        const Operand band = band_.stage(image, row, 1, arguments.scratch, inputZero(code, arguments), goal());
        repeat(code, ceilDiv(squares_.outputWidth, tileSquares()), [&](Val tile) {
          // A last tile that is not full multiplies what the one before left, rather than being more code.
          squares.row = row;
          squares.first = tile * tileSquares();
          squares.count = indexConstant(code, tileSquares());
          if (squares_.outputWidth % tileSquares() != 0)
            squares.count = min(squares.first * -1 + squares_.outputWidth, tileSquares());
          transformInputs(squares, band);
          forEachChannelBlock(problem().outputChannels, tile_->shape().channels, arguments.inputs[streamInput_].base,
                              [&](Val first, int count, Val stream) {
                                return finish(squares, first, count, multiply(squares, count, stream));
                              });
        });
        return Vals{};
      });
    });
  }

 private:
  struct Squares {
    const KernelArguments& arguments;
    std::vector<Operand> images;
    Val factors;
    Val products;
    Val row;
    Val first;
    Val count;
  };

  int tileSquares() const { return tile_->shape().pixels; }
  int64_t bandBytes() const { return roundUp(band_.bytes(1), 4); }
  int64_t factorStride() const { return tileSquares() * problem().channels; }
  int64_t factorBytes() const { return squarePositions * factorStride() * 2; }
  int64_t productStride() const { return tileSquares() * tile_->shape().channels; }

  /// For each position, [channels, outputChannels].
  std::vector<Tensor> transformedFilter() const {
    std::vector<Tensor> positions = transformIntegerFilter(problem(), tapsOfTwo);
    if (!inWords_) return positions;
    // In words, each four channels' factors lie in the order 0, 2, 1, 3.
    for (Tensor& weights : positions) {
      const Tensor fours = weights.reshaped({problem().channels / 4, 2, 2, problem().outputChannels});
      weights = reference::transpose(fours, {0, 2, 1, 3}).reshaped(weights.shape());
    }
    return positions;
  }

  void transformInputs(const Squares& squares, const Operand& band) const {
    CodeBuilder& code = *band.base.builder;
    const int64_t channels = problem().channels;
    const int step = inWords_ ? 4 : 1;
    code.loop(indexConstant(code, 0), squares.count, 1, {}, [&](Val square, const Vals&) {
      const Vals start{band.base + (squares.first + square) * (2 * channels), squares.factors + square * channels};
      repeat(code, channels / step, start, [&](Val, const Vals& at) {
        for (int half = 0; half < (inWords_ ? 2 : 1); ++half)
          transformSquare(at[0], band.layout.strides[0], at[1] + 2 * half, half == 1);
        return Vals{pinned(at[0] + step), pinned(at[1] + step)};
      });
      return Vals{};
    });
  }

  /// Of one channel, or of a word's even or odd two. The order keeps no more than three rows in registers.
  void transformSquare(Val from, int64_t rowStride, Val to, bool odd) const {
    const auto plus = [&](Val a, Val b) { return inWords_ ? addHalfwords(a, b) : a + b; };
    const auto minus = [&](Val a, Val b) { return inWords_ ? subtractHalfwords(a, b) : a - b; };
    const auto rowOf = [&](int y) {
      Vals row;
      for (int x = 0; x < squareSide; ++x) {
        const Val at = from + (y * rowStride + x * problem().channels);
        row.push_back(inWords_ ? load(reinterpret(at, DType::U32)) : load(at));
      }
      for (Val& x : row) x = inWords_ ? widenBytes(x, problem().input, odd) : emitCast(x, DType::I32);
      return row;
    };
    const auto storeRow = [&](int y, const auto& combine, const Vals& a, const Vals& b) {
      Vals d;
      for (int x = 0; x < squareSide; ++x) d.push_back(combine(a[x], b[x]));
      const Vals factors{minus(d[0], d[2]), plus(d[1], d[2]), minus(d[2], d[1]), minus(d[1], d[3])};
      for (int x = 0; x < squareSide; ++x) {
        const Val at = to + (y * squareSide + x) * factorStride();
        inWords_ ? store(reinterpret(at, DType::U32), factors[x]) : store(at, convert(factors[x], DType::I16));
      }
    };
    const Vals second = rowOf(1);
    const Vals third = rowOf(2);
    storeRow(1, plus, second, third);
    storeRow(2, minus, third, second);
    storeRow(0, minus, rowOf(0), third);
    storeRow(3, minus, second, rowOf(3));
  }

  /// Gives the stream after the block's weights.
  Val multiply(const Squares& squares, int channels, Val stream) const {
    CodeBuilder& code = *stream.builder;
    const Vals zeros(channels, constant(code, Scalar::ofInteger(DType::I32, 0)));
    const Val end = squares.products + squarePositions * productStride();
    const auto multiplyAt = [&](const Vals& at) {
      Patches patches{.shape = product_.patch(), .pixelStride = problem().channels};
      for (int i = 0; i < tileSquares(); ++i) patches.pixels.push_back(at[1] + i * problem().channels);
      Val next = at[0];
      const Sums sums = tile_->accumulate({patches, channels, zeros}, next);
      const Val to = pinned(at[2]);
      for (int i = 0; i < channels * tileSquares(); ++i) store(to + i, sums[i % tileSquares()][i / tileSquares()]);
      return Vals{next, pinned(at[1] + factorStride()), to + productStride()};
    };
    return code.loopWhile(
        {stream, squares.factors, squares.products}, [&](const Vals& at) { return notEqual(at[2], end); },
        multiplyAt)[0];
  }

  /// Gives the next block's place in the stream.
  Val finish(const Squares& squares, Val firstChannel, int channels, Val stream) const {
    CodeBuilder& code = *stream.builder;
    return repeat(code, channels, {stream}, [&](Val channel, const Vals& place) {
      Val constants = place[0];
      const Val bias = takeSection(constants, DType::I32, 1);
      code.loop(indexConstant(code, 0), squares.count, 1, {}, [&](Val square, const Vals&) {
        const Val products = pinned(squares.products + (channel * tileSquares() + square));
        const std::array<Vals, 2> rows = transformProducts(products, load(bias));
        for (int y = 0; y < 2; ++y) {
          const Val row = squares.row * 2 + y;
          whenComputed(squares.arguments, row, y, [&] {
            Val own = constants;
            epilogue().store(squares.arguments,
                             {squares.images, {row, (squares.first + square) * 2, 2}, firstChannel + channel, 1},
                             {{rows[y][0]}, {rows[y][1]}}, own);
          });
        }
        return Vals{};
      });
      epilogue().takeConstants(constants, 1);
      return Vals{constants};
    })[0];
  }

  /// The second product of the second row adds to all four outputs. So it takes the bias, if four times that fits.
  std::array<Vals, 2> transformProducts(Val products, Val bias) const {
    const bool isEarly = problem().finishing.bounds->magnitude() < mostSum;
    std::array<Vals, squareSide> lines;
    for (int y = 0; y < squareSide; ++y) {
      Vals m;
      for (int x = 0; x < squareSide; ++x) m.push_back(load(products + (y * squareSide + x) * productStride()));
      if (y == 1 && isEarly) m[1] = m[1] + (bias << 2);
      lines[y] = {pinned(m[0] + m[1] + m[2]), pinned(m[1] - m[2] - m[3])};
    }
    std::array<Vals, 2> rows;
    for (int x = 0; x < 2; ++x) {
      rows[0].push_back(lines[0][x] + lines[1][x] + lines[2][x]);
      rows[1].push_back(lines[1][x] - lines[2][x] - lines[3][x]);
    }
    for (Vals& row : rows) {
      for (Val& sum : row) sum = isEarly ? shiftedExactly(sum, 2) : (sum >> 2) + bias;
    }
    return rows;
  }

  /// A call's rows may begin or end in the middle of a square.
  static void whenComputed(const KernelArguments& arguments, Val row, int y, const std::function<void()>& body) {
    const std::optional<int64_t> first = row.builder->knownInteger(arguments.firstRow);
    const bool isKnown = first || arguments.firstRowStep % 2 == 0;
    if (isKnown && (first.value_or(0) + y * arguments.rowCount) % 2 == 0) return body();
    when(y == 0 ? row >= arguments.firstRow : row < arguments.firstRow + arguments.rowCount, body);
  }

  /// Only while the program is planned.
  const Target& target_;
  ProductProblem squares_;
  ProductProblem product_;
  std::unique_ptr<Tile> tile_;
  Band band_;
  /// Two channels are transformed in one register.
  bool inWords_;
  size_t streamInput_ = 0;
};

}  // namespace

std::unique_ptr<ProductKernel> makeScalarWinogradKernel(const Node& node, const ProductProblem& problem,
                                                        const KernelOptions& options) {
  const Target& target = options.target;
  if (!target.core().inOrder || target.lanes(DType::I32) > 1 || options.goal != Goal::Speed ||
      options.spareFlashBytes == 0)
    return nullptr;
  if (!dividesIntoSquares(problem) || !hasByteFactors(problem) || problem.outputWidth % 2 != 0 || !problem.uses.empty())
    return nullptr;
  if (problem.sumBounds->magnitude() >= mostSum) return nullptr;
  return std::make_unique<ScalarWinogradKernel>(node, problem, options);
}

}  // namespace ingot
