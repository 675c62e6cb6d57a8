#include "kernels/tiles/smlad_depthwise.h"

#include <algorithm>

#include <fmt/core.h>

#include "graph/interpreter.h"
#include "kernels/conv/depthwise.h"
#include "kernels/conv/optimizer_hints.h"
#include "kernels/loops/copy.h"
#include "kernels/scalar/cast.h"
#include "kernels/tiles/arm_dsp.h"
#include "kernels/tiles/smlad_span.h"
#include "support/arithmetic.h"
#include "target/cost_model.h"

namespace ingot {
namespace {

/// for each chunk of rows and word of channels: spread them over planes of halfwords, with their padding; then for each
/// channel, row and span of pixels: sum, finish, store
///
/// The stream holds each channel's bias, weights and constants. Scratch holds one channel's weights as words, and the
/// planes as [row][channel][column].
class SmladDepthwiseKernel : public ProductKernel {
 public:
  SmladDepthwiseKernel(const Node& node, const ProductProblem& original, const KernelOptions& options)
      : ProductKernel(node, original, LayoutNeed::DenseLastAxis, options),
        vertical_(problem().window[0]),
        horizontal_(problem().window[1]),
        registers_(options.target.registers(DType::I32)),
        planes_(4 / sizeOf(problem().input)),
        columns_(roundUp((problem().outputWidth - 1) * horizontal_.stride + horizontal_.span(), 2)),
        budget_(goal() == Goal::Ram ? 0 : std::max<int64_t>(options.spareBytes, 1 << 10)),
        doubles_(problem().finishing.doublesSum && problem().finishing.bounds->magnitude() < 1 << 30 &&
                 goal() != Goal::Ram),
        taps_(horizontal_, 1) {
    ownFacts().summation = Summation::SlidingWindow;
    for (int pixels = 1; pixels <= std::min<int64_t>(problem().outputWidth, goal() == Goal::Size ? 2 : 8); ++pixels) {
      const bool startsOnWords = pixels == problem().outputWidth || pixels * horizontal_.stride % 2 == 0;
      const RowOfTaps taps(horizontal_, pixels);
      if (!startsOnWords || inputRegisters(taps, pixels) < 1) continue;
      if (span_ > 0 && cyclesOfRow(taps, pixels) >= cyclesOfRow(taps_, span_)) continue;
      span_ = pixels;
      taps_ = taps;
    }
  }

  bool isPossible() const { return span_ > 0 && rowBytes() * vertical_.dilation < 2048; }

  std::string description() const override {
    return fmt::format("{}, smlad {}x1", problem().describe("depthwise"), span_);
  }

  void addConstants(const KernelOptions& options) override {
    const Tensor plain = epilogue().bias(problem().zeroPointTerms(problem().inputZero, 0, problem().patch().depth()));
    const Tensor bias = evaluate(Expr::argument(0, DType::I32) << int{doubles_}, {&plain, 1});
    const int64_t wordsInRow = std::ssize(taps_.weightWords);
    StreamWriter stream(options.target);
    for (int64_t channel = 0; channel < problem().outputChannels; ++channel) {
      stream.append(bias, channel);
      for (int64_t i = 0; i < 4 * storedWords(); ++i) {
        // A stored word widens into two, of its even and its odd bytes.
        const int64_t word = std::min(i / 4 * 2 + i % 2, weightBytes() / 4 - 1);
        const int64_t tap = std::max<int64_t>(taps_.weightWords[word % wordsInRow][i / 2 % 2], 0);
        stream.append(*problem().weights,
                      (word / wordsInRow * horizontal_.size + tap) * problem().outputChannels + channel);
      }
      stream.endSection();
      epilogue().pack(stream, channel, 1);
    }
    streamInput_ = addInput(std::move(stream).finish());
  }

  int64_t scratchBytes(int64_t rowCount) const override {
    return planesOffset() + inputRows(chunkRows(rowCount)) * rowBytes();
  }

  double cycles(int64_t rowCount) const override {
    const int64_t chunks = ceilDiv(rowCount, chunkRows(rowCount));
    const Work pair{.simple = 2.0 + planes_, .loads = 1, .furtherWords = 1, .stores = 1.0 * planes_, .branches = 0.125};
    const double ofInputRow =
        cyclesOf(pair * (static_cast<double>(columns_) / 2), core()) + cyclesOf({.simple = 7, .branches = 1}, core());
    const auto words = static_cast<double>(storedWords());
    const double ofWeights =
        cyclesOf({.simple = 12 + (doubles_ ? 4 : 2) * words, .loads = 4, .furtherWords = words, .stores = 2 * words},
                 core()) +
        cyclesToFetch(4 * (storedWords() + problem().finishing.constants), core());
    const int64_t rows = chunks * inputRows(0) + rowCount * vertical_.stride;
    return cyclesOfRows(rowCount, static_cast<double>(ceilDiv(problem().channels, planes_) * rows) * ofInputRow +
                                      static_cast<double>(problem().outputChannels) *
                                          (chunks * ofWeights + rowCount * cyclesOfRow(taps_, span_)));
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const int64_t most = chunkRows(arguments.rowCount);
    const int64_t channels = problem().channels;
    const int64_t filters = problem().groupOutputChannels();
    problem().forEachImage(code, [&](const Vals& outer) {
      const Operand image = problem().image(arguments.inputs[imageInput], outer);
      Chunk chunk{arguments, epilogue().images(problem(), arguments, outer)};
      repeat(code, ceilDiv(arguments.rowCount, most), [&](Val i) {
        chunk.firstRow = arguments.firstRow + i * most;
        chunk.rows = indexConstant(code, most);
        if (arguments.rowCount % most != 0) chunk.rows = min(i * -most + arguments.rowCount, most);
        repeat(
            code, ceilDiv(channels, planes_), {arguments.inputs[streamInput_].base}, [&](Val word, const Vals& stream) {
              // A last word that is not full starts early, so as not to read beyond the pixel.
              const Val begin = word * planes_;
              const Val first = channels % planes_ == 0 ? begin : min(begin, std::max<int64_t>(channels - planes_, 0));
              spread(chunk, image, first);
              const Val count =
                  channels % planes_ == 0 ? indexConstant(code, planes_) : min(begin * -1 + channels, planes_);
              return code.loop(indexConstant(code, 0), count * filters, 1, stream, [&](Val filter, const Vals& place) {
                return Vals{
                    emitChannel(chunk, begin * filters + filter, begin - first + quotient(filter, filters), place[0])};
              });
            });
      });
    });
  }

 private:
  struct Chunk {
    const KernelArguments& arguments;
    std::vector<Operand> images;
    Val firstRow;
    Val rows;
  };

  int64_t rowBytes() const { return planes_ * columns_ * 2; }
  int64_t weightBytes() const { return vertical_.size * std::ssize(taps_.weightWords) * 4; }
  int64_t storedWords() const { return ceilDiv(weightBytes(), 8); }
  /// An odd word at the end is widened with the rest.
  int64_t planesOffset() const { return 8 * storedWords(); }
  int64_t inputRows(int64_t rows) const { return (rows - 1) * vertical_.stride + vertical_.span(); }

  int64_t chunkRows(int64_t rowCount) const {
    const int64_t most = std::clamp<int64_t>((budget_ / rowBytes() - inputRows(0)) / vertical_.stride, 1, rowCount);
    return ceilDiv(rowCount, ceilDiv(rowCount, most));
  }

  /// Otherwise the window's rows are a loop, with a counter.
  bool writesOutRows(const RowOfTaps& taps) const {
    return goal() != Goal::Size && vertical_.size * std::ssize(taps.products) <= 64 &&
           vertical_.span() * rowBytes() < 3072;
  }

  int inputRegisters(const RowOfTaps& taps, int pixels) const {
    const auto free = registers_ - 2 - pixels - std::ssize(taps.weightWords) - !writesOutRows(taps);
    return static_cast<int>(std::min<int64_t>(free, std::ssize(taps.inputWords)));
  }

  /// Of one channel.
  double cyclesOfRow(const RowOfTaps& taps, int pixels) const {
    const auto bursts = static_cast<double>(ceilDiv(std::ssize(taps.inputWords), inputRegisters(taps, pixels)));
    const double looped = writesOutRows(taps) ? 0 : 1;
    const Work row{.simple = 3 * looped,
                   .multiplyAdds = static_cast<double>(taps.products.size()),
                   .loads = bursts,
                   .furtherWords = static_cast<double>(taps.inputWords.size() + taps.weightWords.size()) - bursts,
                   .branches = looped};
    const Work around{.simple = 4, .loads = 3, .furtherWords = 1.0 * problem().finishing.constants, .branches = 1};
    // A shorter span at the end has all the weights to load, and is more code.
    const double spans =
        static_cast<double>(problem().outputWidth) / pixels + (problem().outputWidth % pixels == 0 ? 0 : 0.5);
    return spans * (cyclesOf(row * vertical_.size, core()) + cyclesOf(around, core()));
  }

  Val planesOf(const Chunk& chunk) const { return reinterpret(chunk.arguments.scratch + planesOffset(), DType::U32); }

  /// Two neighbouring pixels' words become one word of each plane.
  void storePair(Val to, Val left, Val right) const {
    CodeBuilder& code = *to.builder;
    const Vals halves{code.opaque((left & 0xffff) | (right << 16)), code.opaque((left >> 16) | (right & 0xffff0000))};
    for (int plane = 0; plane < planes_; ++plane) {
      const Val half = halves[plane * 2 / planes_];
      store(to + plane * (columns_ / 2), planes_ == 2 ? half : widenBytes(half, problem().input, plane % 2 == 1));
    }
  }

  void spread(const Chunk& chunk, const Operand& image, Val firstChannel) const {
    CodeBuilder& code = *firstChannel.builder;
    const Val zero = convert(inputZero(code, chunk.arguments), problem().input);
    const Val zeros = reinterpret(splat(zero, planes_), DType::U32);
    const int64_t stride = image.layout.strides[1];
    const int alignment = problem().channels % planes_ == 0 ? image.alignmentOfLines() : sizeOf(problem().input);
    const auto wordAt = [&](Val pixel) {
      if (problem().channels >= planes_) return load(reinterpret(pixel, DType::U32), 1, alignment);
      const int present = static_cast<int>(problem().channels);
      return reinterpret(joinLanes(Vals{load(pixel, present), splat(zero, planes_ - present)}), DType::U32);
    };
    // The pairs of columns that have no padding.
    const int64_t pairs = columns_ / 2;
    const int64_t begin = std::min(ceilDiv(horizontal_.before, 2), pairs);
    const int64_t end = std::clamp((problem().width + horizontal_.before) / 2, begin, pairs);

    const Val top = chunk.firstRow * vertical_.stride - vertical_.before;
    code.loop(
        top, top + chunk.rows * vertical_.stride + inputRows(0), 1, {planesOf(chunk)}, [&](Val row, const Vals& to) {
          const auto spreadRow = [&] {
            const Val from = image.at({row}) + firstChannel;
            const auto wordOf = [&](int64_t column) {
              return column < 0 || column >= problem().width ? zeros : wordAt(from + column * stride);
            };
            const auto storeKnown = [&](int64_t pair) {
              storePair(to[0] + pair, wordOf(2 * pair - horizontal_.before), wordOf(2 * pair + 1 - horizontal_.before));
            };
            const int64_t unroll = goal() == Goal::Size ? 1 : end - begin < 8 || end - begin >= 16 ? 4 : 2;
            const int64_t trips = (end - begin) / unroll;
            for (int64_t pair = 0; pair < begin; ++pair) storeKnown(pair);
            repeat(code, trips, {to[0] + begin, from + (2 * begin - horizontal_.before) * stride},
                   [&](Val, const Vals& at) {
                     for (int64_t i = 0; i < unroll; ++i)
                       storePair(at[0] + i, wordAt(at[1] + 2 * i * stride), wordAt(at[1] + (2 * i + 1) * stride));
                     return Vals{pinned(at[0] + unroll), pinned(at[1] + 2 * unroll * stride)};
                   });
            for (int64_t pair = begin + trips * unroll; pair < pairs; ++pair) storeKnown(pair);
          };
          const auto fillRow = [&] {
            emitFill(to[0], reinterpret(splat(emitCast(zero, DType::I16), 2), DType::U32), {{rowBytes() / 4, {1}}},
                     goal());
          };
          vertical_.before == 0 && vertical_.after == 0
              ? spreadRow()
              : when((row >= 0) & (row < problem().height), spreadRow, fillRow);
          return Vals{pinned(to[0] + rowBytes() / 4)};
        });
  }

  /// Gives the next channel's place in the stream.
  Val emitChannel(const Chunk& chunk, Val channel, Val plane, Val stream) const {
    CodeBuilder& code = *stream.builder;
    const Val bias = takeSection(stream, DType::I32, 1);
    const Val stored = takeSection(stream, DType::U32, storedWords());
    const Val words = reinterpret(chunk.arguments.scratch, DType::U32);
    const Val zeros = constant(code, Scalar::ofBits(DType::U32, (problem().filterZero & 0xffff) * 0x10001));
    forEachBlock(code, storedWords(), goal() == Goal::Size ? 1 : 5, [&](Val first, int64_t count) {
      Vals loaded;
      for (int64_t i = 0; i < count; ++i) loaded.push_back(load(stored + (first + i)));
      for (int64_t i = 0; i < 2 * count; ++i) {
        Val wide = widenBytes(loaded[i / 2], problem().filter, i % 2 == 1);
        if (problem().filterZero != 0) wide = subtractHalfwords(wide, zeros);
        store(words + (first * 2 + i), doubles_ ? addHalfwords(wide, wide) : wide);
      }
    });

    const Vals start{planesOf(chunk) + plane * (columns_ / 2)};
    code.loop(indexConstant(code, 0), chunk.rows, 1, start, [&](Val row, const Vals& inputs) {
      forEachBlock(code, problem().outputWidth, span_, [&](Val column, int64_t count) {
        const Sums sums =
            sumSpan(inputs[0] + quotient(column * horizontal_.stride, 2), words, load(bias), static_cast<int>(count));
        Val constants = stream;
        epilogue().store(chunk.arguments,
                         {chunk.images, {chunk.firstRow + row, column, static_cast<int>(count)}, channel, 1}, sums,
                         constants);
      });
      return Vals{inputs[0] + vertical_.stride * rowBytes() / 4};
    });
    epilogue().takeConstants(stream, 1);
    return stream;
  }

  Sums sumSpan(Val inputs, Val weights, Val bias, int pixels) const {
    const SmladSpan span{taps_, vertical_.size, vertical_.dilation * rowBytes(), writesOutRows(taps_),
                         inputRegisters(taps_, span_)};
    Sums result;
    for (const Val sum : span.emit(inputs, weights, bias, pixels)) result.push_back({shiftedExactly(sum, doubles_)});
    return result;
  }

  WindowAxis vertical_;
  WindowAxis horizontal_;
  int registers_;
  /// The channels in a word of the input.
  int planes_;
  int64_t columns_;
  int64_t budget_;
  /// The weights are doubled as they are widened, which pays where they then serve many rows.
  bool doubles_;
  int span_ = 0;
  RowOfTaps taps_;
  size_t streamInput_ = 0;
};

}  // namespace

std::unique_ptr<ProductKernel> makeSmladDepthwiseKernel(const Node& node, const ProductProblem& problem,
                                                        const KernelOptions& options) {
  if (!isDepthwise(problem) || !suitsSmlad(problem, options.target) || sizeOf(problem.filter) != 1 ||
      problem.window[0].span() > 32)
    return nullptr;
  auto kernel = std::make_unique<SmladDepthwiseKernel>(node, problem, options);
  return kernel->isPossible() ? std::move(kernel) : nullptr;
}

}  // namespace ingot
