#include "kernels/tiles/helium_depthwise.h"

#include <algorithm>

#include <fmt/core.h>

#include "kernels/conv/depthwise.h"
#include "kernels/loops/copy.h"
#include "kernels/tiles/helium_span.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// for each row, span of pixels and block of four channels: sum the whole window, finish, store
///
/// Taps in the padding to the left and right are left out, and each such pixel has a bias that makes up for them. Those
/// above and below read zero points from scratch. If the channels do not fill their blocks, the first two overlap. The
/// stream holds, for each block, the biases, the weights and the epilogue's constants.
class HeliumDepthwiseKernel : public ProductKernel {
 public:
  HeliumDepthwiseKernel(const Node& node, const ProductProblem& original, const KernelOptions& options)
      : ProductKernel(
            node, original,
            original.hasPaddedRows() && original.width > 1 ? LayoutNeed::DenseLastTwoAxes : LayoutNeed::DenseLastAxis,
            options),
        vertical_(problem().window[0]),
        horizontal_(problem().window[1]),
        stored_(problem().weightsFit(DType::I8) ? DType::I8 : DType::I16) {
    ownFacts().summation = Summation::SlidingWindow;
    std::vector<HeliumSpan::Pixel> pixels;
    for (int64_t column = 0; column < problem().outputWidth; ++column) pixels.push_back(pixelAt(column));
    for (int count = 1; count <= HeliumSpan::mostPixels; ++count) {
      std::vector<Run> runs = divide(pixels, count);
      if (runs.size() <= mostRuns && (runs_.empty() || cyclesOfRow(runs) < cyclesOfRow(runs_))) runs_ = std::move(runs);
    }
  }

  bool isPossible() const { return !runs_.empty(); }

  std::string description() const override {
    return fmt::format("{}, vmul {}x{}", problem().describe("depthwise"), runs_.front().span.pixels().size(), lanes);
  }

  /// Channels that two blocks share are finished twice.
  bool canOverwrite(size_t input) const override {
    return problem().channels % lanes == 0 && ProductKernel::canOverwrite(input);
  }

  void addConstants(const KernelOptions& options) override {
    std::vector<Tensor> biases;
    for (const Range taps : biasTaps_) biases.push_back(biasOf(taps));
    const Tensor weights = problem().centredWeights(stored_);
    StreamWriter stream(options.target);
    for (int64_t block = 0; block < blocks(); ++block) {
      const int64_t first = block == 0 ? 0 : firstStep() + (block - 1) * lanes;
      for (const Tensor& bias : biases) stream.append(bias, first, lanes);
      for (int64_t tap = 0; tap < problem().patch().depth(); ++tap)
        stream.append(weights, tap * problem().channels + first, lanes);
      epilogue().pack(stream, first, lanes);
    }
    streamInput_ = addInput(std::move(stream).finish());
  }

  int64_t scratchBytes(int64_t) const override { return paddingElements() * sizeOf(problem().input); }

  double cycles(int64_t rowCount) const override {
    return cyclesOfRows(rowCount, static_cast<double>(rowCount) * cyclesOfRow(runs_));
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    if (paddingElements() > 0) {
      emitFill(reinterpret(arguments.scratch, problem().input), convert(inputZero(code, arguments), problem().input),
               {{paddingElements(), {1}}}, goal());
    }
    problem().forEachImage(code, [&](const Vals& outer) {
      const Operand image = problem().image(arguments.inputs[imageInput], outer);
      const std::vector<Operand> images = epilogue().images(problem(), arguments, outer);
      repeat(code, arguments.rowCount, [&](Val row) {
        for (const Run& run : runs_) emitRun(arguments, image, run, images, arguments.firstRow + row);
      });
    });
  }

 private:
  static constexpr int lanes = HeliumSpan::lanes;
  /// Each is a copy of the code.
  static constexpr size_t mostRuns = 4;

  /// Neighbouring spans that are alike.
  struct Run {
    HeliumSpan span;
    int64_t column = 0;
    int64_t spans = 1;
  };

  int64_t blocks() const { return ceilDiv(problem().channels, lanes); }
  /// The second block's first channel.
  int64_t firstStep() const { return problem().channels - (blocks() - 1) * lanes; }

  HeliumSpan::Pixel pixelAt(int64_t column) {
    const Range taps = tapsInside(horizontal_, problem().width, column);
    const Range ofBias = problem().hasInputZero() ? taps : Range{};
    const int64_t bias = std::ranges::find(biasTaps_, ofBias) - biasTaps_.begin();
    if (bias == std::ssize(biasTaps_)) biasTaps_.push_back(ofBias);
    return {taps, bias};
  }

  std::vector<Run> divide(std::span<const HeliumSpan::Pixel> pixels, size_t count) const {
    std::vector<Run> runs;
    for (size_t column = 0; column < pixels.size() && runs.size() <= mostRuns; column += count) {
      const auto span = pixels.subspan(column, std::min(count, pixels.size() - column));
      if (!runs.empty() && std::ranges::equal(runs.back().span.pixels(), span)) {
        ++runs.back().spans;
      } else {
        runs.push_back({{problem(), {span.begin(), span.end()}}, static_cast<int64_t>(column)});
      }
    }
    return runs;
  }

  double cyclesOfRow(std::span<const Run> runs) const {
    const auto aroundBlock = static_cast<double>(5 + vertical_.size + problem().finishing.constants);
    const auto aroundSpan = static_cast<double>(6 + vertical_.size);
    auto cycles = static_cast<double>(5 * vertical_.size * std::ssize(runs));
    for (const Run& run : runs) cycles += run.spans * (aroundSpan + blocks() * (run.span.cycles() + aroundBlock));
    return cycles;
  }

  int64_t paddingElements() const {
    int64_t columns = 1;
    for (const Run& run : runs_) columns = std::max(columns, run.span.columns().size());
    return problem().hasPaddedRows() ? roundUp(columns * problem().channels, 16) : 0;
  }

  Tensor biasOf(Range taps) const {
    std::vector<int64_t> correction(problem().channels);
    for (int64_t row = 0; row < vertical_.size; ++row) {
      std::ranges::transform(
          correction, problem().zeroPointTerms(problem().inputZero, row * horizontal_.size + taps.begin, taps.size()),
          correction.begin(), std::plus());
    }
    return epilogue().bias(correction);
  }

  void emitRun(const KernelArguments& arguments, const Operand& image, const Run& run, std::span<const Operand> images,
               Val outputRow) const {
    CodeBuilder& code = *outputRow.builder;
    const int count = static_cast<int>(run.span.pixels().size());
    const int64_t pixelStride = image.layout.strides[1];
    const int64_t column = run.column * horizontal_.stride + run.span.columns().begin - horizontal_.before;
    // For each row of the window: the first input, and what lies between one span's last block and the next's first.
    Vals rows;
    Vals gaps;
    for (int64_t tap = 0; tap < vertical_.size; ++tap) {
      const int64_t distance = tap * vertical_.dilation - vertical_.before;
      const Val row = outputRow * vertical_.stride + distance;
      rows.push_back(image.at({row}) + column * pixelStride);
      gaps.push_back(indexConstant(code, count * horizontal_.stride * pixelStride - problem().channels));
      if (distance >= 0 && (problem().outputHeight - 1) * vertical_.stride + distance < problem().height) continue;
      const Val isInside = asUnsigned(row) < problem().height;
      rows.back() = select(isInside, rows.back(), reinterpret(arguments.scratch, problem().input));
      gaps.back() = select(isInside, gaps.back(), -problem().channels);
    }
    repeat(code, run.spans, rows, [&](Val i, const Vals& before) {
      Vals after =
          emitSpan(arguments, run.span, before, pixelStride, {images, {outputRow, i * count + run.column, count}});
      for (size_t tap = 0; tap < after.size(); ++tap) after[tap] = after[tap] + gaps[tap];
      return after;
    });
  }

  /// Gives the rows' pointers, moved on by all channels.
  Vals emitSpan(const KernelArguments& arguments, const HeliumSpan& span, const Vals& rows, int64_t pixelStride,
                ProductEpilogue::Block block) const {
    CodeBuilder& code = *block.pixels.row.builder;
    Vals state = rows;
    state.insert(state.end(),
                 {arguments.inputs[streamInput_].base, indexConstant(code, 0), indexConstant(code, firstStep())});
    block.channels = lanes;
    state = repeat(code, blocks(), state, [&](Val, const Vals& before) {
      Vals after(before.begin(), before.begin() + vertical_.size);
      Val stream = before[rows.size()];
      block.firstChannel = before[rows.size() + 1];
      Sums sums;
      for (const Val sum : span.emit(after, pixelStride, stream, std::ssize(biasTaps_), stored_)) sums.push_back({sum});
      takeSection(stream, DType::I32, std::ssize(biasTaps_) * lanes);
      takeSection(stream, stored_, problem().patch().depth() * lanes);
      epilogue().store(arguments, block, sums, stream);
      const Val step = before.back();
      for (Val& row : after) row = row + step;
      after.insert(after.end(), {stream, block.firstChannel + step, indexConstant(code, lanes)});
      return after;
    });
    state.resize(rows.size());
    return state;
  }

  WindowAxis vertical_;
  WindowAxis horizontal_;
  DType stored_;
  /// Of a row of the window: those whose zero points each bias has.
  std::vector<Range> biasTaps_;
  std::vector<Run> runs_;
  size_t streamInput_ = 0;
};

}  // namespace

std::unique_ptr<ProductKernel> makeHeliumDepthwiseKernel(const Node& node, const ProductProblem& problem,
                                                         const KernelOptions& options) {
  constexpr int64_t mostTaps = 49;
  const Target& target = options.target;
  if (!target.has("mve") || target.bigEndian || options.goal == Goal::Size || !isDepthwise(problem)) return nullptr;
  const bool isNarrow = isInteger(problem.input) && sizeOf(problem.input) <= 2 && problem.accumulator == DType::I32 &&
                        problem.weightsFit(DType::I16);
  if (!isNarrow || problem.groupOutputChannels() > 1 || problem.channels < HeliumSpan::lanes ||
      problem.window[0].size > HeliumSpan::mostRows || problem.patch().depth() > mostTaps) {
    return nullptr;
  }
  auto kernel = std::make_unique<HeliumDepthwiseKernel>(node, problem, options);
  return kernel->isPossible() ? std::move(kernel) : nullptr;
}

}  // namespace ingot
