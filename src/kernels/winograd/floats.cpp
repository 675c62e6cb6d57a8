#include <array>
#include <bit>

#include "kernels/winograd/float_transforms.h"
#include "kernels/winograd/guard.h"
#include "kernels/winograd/vector_kernel.h"
#include "kernels/winograd/winograd.h"

namespace ingot {
namespace {

/// The taps that no position holds as they are.
constexpr std::array innerTaps{1, 3, 4, 5, 7};

/// A square that the guard finds uneven is summed again, directly. The guard goes by the whole filter, so the result
/// does not depend on the channels that one call computes. The stream ends with each block's inner taps.
class FloatWinogradKernel final : public VectorWinogradKernel {
 public:
  FloatWinogradKernel(const Node& node, const ProductProblem& original, int m, const KernelOptions& options)
      : VectorWinogradKernel(node, original, m, {DType::F32}, options),
        wholeFilter_(*(options.whole ? *options.whole : node).operands[1].constant()) {
    ownFacts().summation = m == 2 ? Summation::Winograd2 : Summation::Winograd4;
  }

  /// The guard has a flag for each square, after its sizes.
  int64_t scratchBytes(int64_t rowCount) const override {
    const int64_t rows = chunkRows(rowCount);
    return VectorWinogradKernel::scratchBytes(rowCount) + sizesType(rows, chunkColumns()).bytes() +
           rows * chunkColumns();
  }

 private:
  std::vector<Tensor> transformedFilter() const override {
    return transformFilter(problem().centredWeights(DType::F32), m());
  }
  Tensor bias() const override { return epilogue().bias({}); }
  Vals factorsOf(const Vals& inputs) const override { return transformInputs(inputs); }
  Vals sumsOf(const Vals& products) const override { return transformProducts(products); }

  void packMore(StreamWriter& stream) override {
    innerTapsOffset_ = stream.size();
    const SharedBytes filter = problem().centredWeights(DType::F32).data();
    const TensorType type{DType::F32, {problem().channels, problem().outputChannels}};
    std::vector<Tensor> taps;
    for (const int tap : innerTaps)
      taps.emplace_back(type, filter.share(filter.span().subspan(tap * type.bytes(), type.bytes())));
    packBlocks(stream, taps, {});
    scalesInput_ = addInput(channelScales(wholeFilter_.converted(DType::F32)));
  }

  /// One for each pixel under a chunk.
  TensorType sizesType(int64_t rows, int64_t columns) const {
    return {DType::F32, {rows * m() + 2, columns * m() + 2, 1}};
  }
  Val unevenFlags(const Chunk& chunk) const {
    return reinterpret(chunk.moreScratch + sizesType(chunk.rows, chunk.columns).bytes(), DType::Bool);
  }

  void transformSquares(const Chunk& chunk) const override {
    CodeBuilder& code = *chunk.moreScratch.builder;
    const Operand sizes{Layout::dense(sizesType(chunk.rows, chunk.columns)),
                        reinterpret(chunk.moreScratch, DType::F32)};
    measurePixels(chunk.band, chunk.arguments.inputs[scalesInput_], sizes);
    repeat(code, chunk.rows, [&](Val row) {
      const Val rows = indexConstant(code, problem().outputHeight) - (chunk.firstRow + row) * m();
      repeat(code, chunk.columns, [&](Val column) {
        const Val columns = indexConstant(code, chunk.width) - column * m();
        store(unevenFlags(chunk) + row * chunk.columns + column,
              isUneven(sizes.at({row * m(), column * m()}), sizes.layout.strides[0], m(), rows, columns));
      });
    });
    VectorWinogradKernel::transformSquares(chunk);
  }

  void sumSquare(const Chunk& chunk, const Block& block, Val square, Val products) const override {
    when(
        load(unevenFlags(chunk) + square), [&] { sumDirectly(chunk, block, square, products); },
        [&] { VectorWinogradKernel::sumSquare(chunk, block, square, products); });
  }

  Val weightsOfTap(const Chunk& chunk, const Block& block, Val tap) const {
    const int blockChannels = static_cast<int>(std::min<int64_t>(tile().shape().channels, problem().outputChannels));
    const int64_t bytes = matrixBytes(block.channels);
    const Val row = quotient(tap, 3);
    const Val column = remainder(tap, 3);
    const Val corner = block.weights + (quotient(row, 2) * (m() + 2) + quotient(column, 2)) * ((m() + 1) * bytes);
    const Val inner =
        streamOf(chunk) + innerTapsOffset_ +
        quotient(block.firstChannel, blockChannels) * (std::ssize(innerTaps) * matrixBytes(blockChannels));
    // Before an inner tap lie one corner in the first row, two in the second, and three in the third.
    return select(equal((row | column) & 1, 0), corner, inner + (tap - row - 1) * bytes);
  }

  void sumDirectly(const Chunk& chunk, const Block& block, Val square, Val sums) const {
    CodeBuilder& code = *sums.builder;
    const TileShape& shape = tile().shape();
    const Val top = quotient(square, chunk.columns) * m();
    const Val left = remainder(square, chunk.columns) * m();
    const int pixels = static_cast<int>(std::bit_floor<unsigned>(std::min(m(), shape.pixels)));
    repeat(code, 9, [&](Val tap) {
      const Val weights = weightsOfTap(chunk, block, tap);
      repeat(code, m() * m() / pixels, [&](Val span) {
        const Val first = span * pixels;
        const Val inputs = chunk.band.at(
            {top + quotient(first, m()) + quotient(tap, 3), left + remainder(first, m()) + remainder(tap, 3)});
        Val stream = weights;
        const Sums terms = productsOf(inputs, pixels, block.channels, stream);
        for (int i = 0; i < pixels; ++i) {
          for (size_t v = 0; v < terms[i].size(); ++v) {
            const Val sum = sums + (first + i) * chunk.productStride + v * shape.lanes;
            store(sum, terms[i][v] + select(notEqual(tap, 0), load(sum, shape.lanes), 0));
          }
        }
      });
    });
  }

  Tensor wholeFilter_;
  size_t scalesInput_ = 0;
  int64_t innerTapsOffset_ = 0;
};

}  // namespace

template <int m>
std::unique_ptr<ProductKernel> makeFloatWinogradKernel(const Node& node, const ProductProblem& problem,
                                                       const KernelOptions& options) {
  const auto isSingleOrHalf = [](DType dtype) { return dtype == DType::F32 || dtype == DType::F16; };
  if (!isSingleOrHalf(problem.input) || !isSingleOrHalf(problem.filter) || problem.accumulator != DType::F32)
    return nullptr;
  if (!suitsVectorWinograd(problem, options) || problem.isSealed || problem.inputZero != 0 || problem.filterZero != 0)
    return nullptr;
  if (!options.whole && !usesAllInputs(node.operands[1].constant()->converted(DType::F32))) return nullptr;
  return std::make_unique<FloatWinogradKernel>(node, problem, m, options);
}

template std::unique_ptr<ProductKernel> makeFloatWinogradKernel<2>(const Node&, const ProductProblem&,
                                                                   const KernelOptions&);
template std::unique_ptr<ProductKernel> makeFloatWinogradKernel<4>(const Node&, const ProductProblem&,
                                                                   const KernelOptions&);

}  // namespace ingot
