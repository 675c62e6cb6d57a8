#include "kernels/conv/depthwise.h"

#include <algorithm>
#include <bit>
#include <map>

#include <fmt/core.h>

#include "kernels/conv/optimizer_hints.h"
#include "kernels/lanes.h"
#include "kernels/scalar/cast.h"
#include "kernels/tiles/armv6m_window.h"
#include "support/arithmetic.h"
#include "target/cost_model.h"

namespace ingot {
namespace {

/// The outputs along an axis whose windows lie wholly inside the input.
Range interiorOf(const WindowAxis& axis, int64_t inputs, int64_t outputs) {
  const int64_t begin = std::min(ceilDiv(axis.before, axis.stride), outputs);
  return {begin, std::clamp(floorDiv(inputs + axis.before - axis.span(), axis.stride) + 1, begin, outputs)};
}

/// x86 multiplies floats twice as fast as 32-bit integers, and sums below 2^24 are exact in either.
DType productType(const ProductProblem& problem, const Target& target) {
  // The bounds of a narrow accumulator may be those of sums that wrap.
  const bool exactInFloat = problem.accumulator == DType::I32 && problem.sumBounds->magnitude() < 1 << 24;
  return exactInFloat && target.architecture == Architecture::X86 ? DType::F32 : problem.accumulator;
}

DType storedType(const ProductProblem& problem, DType arithmetic, const Target& target) {
  if (!target.core().runsFromFlash)
    return isInteger(arithmetic) && problem.weightsFit(DType::I16) ? DType::I16 : arithmetic;
  if (problem.filterZero == 0) return problem.filter;
  return problem.weightsFit(DType::I16) ? DType::I16 : arithmetic;
}

/// for each row, span of pixels and block of channels: for each row of the window: slide it along the span
///
/// Nothing is copied. Rows of the window that lie in the padding are skipped, and spans at the left and right borders
/// get code of their own. The stream holds, for each block, the biases, the weights and the epilogue's constants.
class DepthwiseKernel : public ProductKernel {
 public:
  DepthwiseKernel(const Node& node, ProductProblem original, const KernelOptions& options)
      : ProductKernel(node, std::move(original), LayoutNeed::DenseLastAxis, options),
        vertical_(problem().window[0]),
        horizontal_(problem().window[1]),
        arithmetic_(productType(problem(), options.target)),
        stored_(storedType(problem(), arithmetic_, options.target)),
        softFloatCycles_(softFloatCycles(arithmetic_, options.target)),
        assemblySpan_(armv6mWindowSpan(problem(), options.target)),
        innerRows_(interiorOf(vertical_, problem().height, problem().outputHeight)) {
    chooseSpan(options.target);
    ownFacts().summation = Summation::SlidingWindow;
  }

  void addConstants(const KernelOptions& options) override { streamInput_ = addInput(packStream(options.target)); }

  double cycles(int64_t rowCount) const override {
    const auto taps = static_cast<double>(horizontal_.size);
    const double inputs =
        std::min<double>((spanPixels_ - 1) * horizontal_.stride + horizontal_.span(), spanPixels_ * taps);
    const double widening = isVector_ && arithmetic_ != problem().input ? inputs + taps : 0;
    Work row{
        .simple = widening + 2 * spanPixels_ * taps * softFloatCycles_, .loads = inputs + taps, .onVectors = isVector_};
    // On Armv6-M, factors and sums are moved, each input has an offset to find, and each weight is a read of the flash.
    if (assemblySpan_ > 0) row.simple += spanPixels_ * (taps + 4) + inputs + 3 * taps;
    (isFloat(arithmetic_) ? row.floatMultiplyAdds : row.multiplyAdds) = spanPixels_ * taps;
    // Helium has no multiply-add of two vectors of integers.
    if (isVector_ && core().inOrder && isInteger(arithmetic_)) row.simple += spanPixels_ * taps;
    // To save RAM, the input is most likely a ring, in which each row takes a division to find.
    const Work nextRow{.simple = goal() == Goal::Ram && spanPixels_ > 1 ? 20.0 : 3.0, .branches = 1};
    const double waits =
        core().caches ? 0 : cyclesToFetch(problem().patch().depth() * lanes_ * sizeOf(stored_), core());
    const double span = vertical_.size * (vectors_ * cyclesOf(row, core()) + cyclesOf(nextRow, core())) + waits +
                        cyclesOf({.simple = 8, .loads = 4}, core());
    const int64_t spans =
        rowCount * ceilDiv(problem().outputWidth, spanPixels_) * ceilDiv(problem().outputChannels, lanes_);
    return cyclesOfRows(rowCount, span * static_cast<double>(spans));
  }

  std::string description() const override {
    return fmt::format("{}, {}x{}", problem().describe("depthwise"), spanPixels_, lanes_);
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    problem().forEachImage(code, [&](const Vals& outer) {
      Row row{arguments, problem().image(arguments.inputs[imageInput], outer),
              epilogue().images(problem(), arguments, outer)};
      repeat(code, arguments.rowCount, [&](Val i) {
        locate(row, arguments.firstRow + i);
        forEachSpan(code, [&](const Span& span) {
          forEachChannelBlock(
              problem().outputChannels, lanes_, arguments.inputs[streamInput_].base,
              [&](Val first, int lanes, Val stream) { return emitBlock(row, span, first, lanes, stream); });
        });
      });
    });
  }

 private:
  struct Row {
    const KernelArguments& arguments;
    Operand image;
    std::vector<Operand> images;
    Val index;
    /// The input row of the window's first row, which may be padding; and the window's rows that are not.
    Val top;
    Val firstTap;
    Val endTap;
    Val biasIndex;
    /// Of the first of those rows. Armv6-M has no division, so it is found once for all spans and channels.
    Val placeInRing;
  };

  struct Span {
    Val column;
    int count = 0;
    /// Set at a border.
    std::optional<int64_t> knownColumn;
  };

  int filtersPerInput() const { return static_cast<int>(problem().groupOutputChannels()); }

  void chooseSpan(const Target& target) {
    const int native = target.lanes(arithmetic_);
    const bool sharesRegisters = native == 1 && !target.hasFloatUnit(arithmetic_);
    const int64_t heldWeights = std::min<int64_t>(horizontal_.size, 3);
    const int64_t free = target.registers(arithmetic_) - heldWeights - (sharesRegisters ? 5 : 1);
    // A scalar core pays for every instruction around the span.
    const int64_t longest = goal() == Goal::Size ? 2 : sharesRegisters && goal() == Goal::Speed ? 16 : 8;
    const int64_t most = std::clamp<int64_t>(assemblySpan_ > 0 ? assemblySpan_ : free, 2, longest);
    const auto spanOf = [&](const ProductProblem& use) {
      return static_cast<int>(ceilDiv(use.outputWidth, ceilDiv(use.outputWidth, most)));
    };
    spanPixels_ = spanOf(problem());
    int longestSpan = spanPixels_;
    for (const ProductProblem& use : problem().uses) longestSpan = std::max(longestSpan, spanOf(use));
    // A short span takes more channels, so that enough sums are in flight.
    const int vectors = assemblySpan_ > 0 || (target.core().inOrder && native > 1)
                            ? 1
                            : static_cast<int>(std::bit_floor<uint64_t>(
                                  std::max<int64_t>(std::min<int64_t>(most, 8) / longestSpan, 1)));
    lanes_ = static_cast<int>(std::min<int64_t>(native * std::min(vectors, 4), problem().outputChannels));
    // Every block then takes its inputs in the same pattern.
    while (lanes_ % filtersPerInput() != 0 && filtersPerInput() % lanes_ != 0) --lanes_;
    vectors_ = static_cast<int>(ceilDiv(lanes_, native));
    isVector_ = native > 1;
  }

  /// The input's zero point is in the bias, which so depends on the window's rows that are skipped.
  bool biasVariesByRow() const { return keepsZero() && innerRows_.size() < problem().outputHeight; }

  /// The first row of each bias: the top border's rows, the interior, the bottom border's rows.
  std::vector<int64_t> biasRows() const {
    if (!biasVariesByRow()) return {0};
    std::vector<int64_t> rows;
    for (int64_t row = 0; row < problem().outputHeight; ++row) {
      rows.push_back(row);
      if (row == innerRows_.begin) row = std::max(row, innerRows_.end - 1);
    }
    return rows;
  }

  Tensor biasOfRow(int64_t row) const {
    if (!problem().foldsInputZero()) return epilogue().bias({});
    const Range taps = tapsInside(vertical_, problem().height, row);
    return epilogue().bias(
        problem().zeroPointTerms(problem().inputZero, taps.begin * horizontal_.size, taps.size() * horizontal_.size));
  }

  Tensor packStream(const Target& target) const {
    std::vector<Tensor> biases;
    for (const int64_t row : biasRows()) biases.push_back(biasOfRow(row));
    const Tensor weights = problem().centredWeights(stored_);
    StreamWriter stream(target);
    for (int64_t first = 0; first < problem().outputChannels; first += lanes_) {
      const int64_t count = std::min<int64_t>(lanes_, problem().outputChannels - first);
      for (const Tensor& bias : biases) stream.append(bias, first, count);
      stream.endSection();
      for (int64_t tap = 0; tap < weights.shape()[0]; ++tap)
        stream.append(weights, tap * problem().outputChannels + first, count);
      stream.endSection();
      epilogue().pack(stream, first, count);
    }
    return std::move(stream).finish();
  }

  void locate(Row& row, Val index) const {
    const Val zero = indexConstant(*index.builder, 0);
    const auto tapsBefore = [&](Val distance) {
      return min(quotient(max(distance, 0) + (vertical_.dilation - 1), vertical_.dilation), vertical_.size);
    };
    row.index = index;
    row.top = index * vertical_.stride - vertical_.before;
    row.firstTap = innerRows_.begin > 0 ? tapsBefore(zero - row.top) : zero;
    row.endTap = innerRows_.end < problem().outputHeight || innerRows_.size() == 0
                     ? tapsBefore(zero - row.top + problem().height)
                     : zero + vertical_.size;
    const bool alwaysHasTaps =
        vertical_.dilation == 1 && std::max(vertical_.before, vertical_.after) < vertical_.size && problem().height > 0;
    if (alwaysHasTaps) index.builder->assume(row.firstTap < row.endTap);
    if (const std::optional<Ring>& ring = row.image.layout.ring; ring && assemblySpan_ > 0)
      row.placeInRing = remainder(row.top + row.firstTap * vertical_.dilation, ring->rows);
    const int64_t skipped = std::max<int64_t>(innerRows_.size() - 1, 0);
    row.biasIndex = biasVariesByRow() ? max(index - skipped, min(index, innerRows_.begin)) : zero;
  }

  void forEachSpan(CodeBuilder& code, const std::function<void(const Span&)>& body) const {
    const int64_t width = problem().outputWidth;
    const Range inner = interiorOf(horizontal_, problem().width, width);
    for (int64_t column = 0; column < width;) {
      const int64_t spans = column >= inner.begin ? std::max<int64_t>(inner.end - column, 0) / spanPixels_ : 0;
      repeat(code, spans, [&](Val i) { body({i * spanPixels_ + column, spanPixels_}); });
      column += spans * spanPixels_;
      const int count = static_cast<int>(std::min<int64_t>(spanPixels_, width - column));
      if (count > 0) body({indexConstant(code, column), count, column});
      column += count;
    }
  }

  /// Gives the next block's place in the stream.
  Val emitBlock(const Row& row, const Span& span, Val firstChannel, int lanes, Val stream) const {
    CodeBuilder& code = *stream.builder;
    const DType accumulator = problem().accumulator;
    const Val biases = takeSection(stream, accumulator, static_cast<int64_t>(biasRows().size()) * lanes);
    const Val bias = load(biases + row.biasIndex * lanes, lanes);
    const Val weights = takeSection(stream, stored_, vertical_.size * horizontal_.size * lanes);

    const Val initial = arithmetic_ == accumulator ? bias : constant(code, Scalar::ofInteger(arithmetic_, 0), lanes);
    Vals totals(span.count, initial);
    totals = assemblySpan_ > 0 ? sumInAssembly(row, span, firstChannel, weights, totals)
                               : sumRows(row, span, firstChannel, weights, totals);

    Sums sums;
    for (const Val total : totals)
      sums.push_back({arithmetic_ == accumulator ? total : convert(total, accumulator) + bias});
    epilogue().store(row.arguments, {row.images, {row.index, span.column, span.count}, firstChannel, lanes}, sums,
                     stream);
    return stream;
  }

  Val offsetInRow(const Row& row, const Span& span, Val firstChannel) const {
    return quotient(firstChannel, filtersPerInput()) + span.column * (horizontal_.stride * row.image.layout.strides[1]);
  }

  /// Of the span, in one row of the window.
  Val originOf(const Row& row, const Span& span, Val firstChannel, Val tap) const {
    const Val start = row.image.at({row.top + tap * vertical_.dilation});
    return start + offsetInRow(row, span, firstChannel);
  }

  /// Whether each row of the window has code of its own, where a loop would add much to its little work.
  bool writesOutRows() const {
    if (!core().inOrder || goal() == Goal::Size || isVector_ || vertical_.size > 12) return false;
    const bool isOneSpan = spanPixels_ == problem().outputWidth && vertical_.size * horizontal_.size <= 9;
    return (spanPixels_ * horizontal_.size == 1 && innerRows_.size() == problem().outputHeight) ||
           (isOneSpan && goal() == Goal::Speed && core().codeCacheBytes == 0 && isInteger(arithmetic_));
  }

  Vals sumEachRow(const Row& row, const Span& span, Val firstChannel, Val weights, Vals totals) const {
    CodeBuilder& code = *weights.builder;
    const auto addRow = [&](int64_t tap) {
      return slide(row, span, originOf(row, span, firstChannel, indexConstant(code, tap)), row.image.layout.strides[1],
                   weights + tap * horizontal_.size * totals[0].lanes(), totals);
    };
    const auto isAlwaysInside = [&](int64_t tap) {
      const int64_t first = tap * vertical_.dilation - vertical_.before;
      return first >= 0 && first + (problem().outputHeight - 1) * vertical_.stride < problem().height;
    };
    // These go first, so that the bias need not be copied to each sum.
    for (int64_t tap = 0; tap < vertical_.size; ++tap) {
      if (isAlwaysInside(tap)) totals = addRow(tap);
    }
    for (int64_t tap = 0; tap < vertical_.size; ++tap) {
      if (isAlwaysInside(tap)) continue;
      const Val inputRow = row.top + tap * vertical_.dilation;
      totals =
          code.branch(asUnsigned(inputRow) < problem().height, [&] { return addRow(tap); }, [&] { return totals; });
    }
    return totals;
  }

  Vals sumRows(const Row& row, const Span& span, Val firstChannel, Val weights, Vals totals) const {
    if (writesOutRows()) return sumEachRow(row, span, firstChannel, weights, totals);
    const int64_t pixelStride = row.image.layout.strides[1];
    const int64_t rowWeights = horizontal_.size * totals[0].lanes();
    const bool wraps = row.image.layout.ring.has_value();
    totals.push_back(weights + row.firstTap * rowWeights);
    if (!wraps) totals.push_back(originOf(row, span, firstChannel, row.firstTap));
    totals = weights.builder->loop(row.firstTap, row.endTap, 1, totals, [&](Val tap, const Vals& before) {
      const Val inputs = wraps ? originOf(row, span, firstChannel, tap) : before.back();
      Vals after =
          slide(row, span, inputs, pixelStride, before[span.count], {before.begin(), before.begin() + span.count});
      after.push_back(pinned(before[span.count] + rowWeights));
      if (!wraps) after.push_back(pinned(inputs + vertical_.dilation * row.image.layout.strides[0]));
      return after;
    });
    totals.resize(span.count);
    return totals;
  }

  Vals sumInAssembly(const Row& row, const Span& span, Val channel, Val weights, const Vals& totals) const {
    CodeBuilder& code = *weights.builder;
    const Layout& image = row.image.layout;
    const auto sum = [&](Val origin, Val tap, Val count, const Vals& before) {
      const WindowRows rows{origin,           weights + tap * horizontal_.size,      count,
                            image.strides[1], vertical_.dilation * image.strides[0], inputZero(code, row.arguments)};
      return sumArmv6mWindows(problem(), inputsUnder(span), rows, before);
    };
    if (image.ring) {
      // The rows up to the ring's end, and then any from its start.
      const Val start = row.image.base + offsetInRow(row, span, channel);
      const auto sumToEnd = [&](const Vals& state) {
        const Val tap = state.end()[-2];
        const Val place = state.back();
        const Val room = like(place, image.ring->rows + vertical_.dilation - 1) - place;
        const Val count = min(row.endTap - tap, quotient(room, vertical_.dilation));
        Vals next = sum(start + place * image.strides[0], tap, count, {state.begin(), state.end() - 2});
        next.insert(next.end(), {tap + count, place + count * vertical_.dilation - image.ring->rows});
        return next;
      };
      Vals state = totals;
      state.insert(state.end(), {row.firstTap, row.placeInRing});
      state = code.loopWhile(state, [&](const Vals& now) { return now.end()[-2] < row.endTap; }, sumToEnd);
      return {state.begin(), state.end() - 2};
    }
    const auto sumAll = [&] {
      return sum(originOf(row, span, channel, row.firstTap), row.firstTap, row.endTap - row.firstTap, totals);
    };
    return code.branch(row.firstTap < row.endTap, sumAll, [&] { return totals; });
  }

  Val loadInputs(Val pointer, int lanes) const {
    const Val inputs = emitCast(load(pointer, static_cast<int>(ceilDiv(lanes, filtersPerInput()))), arithmetic_);
    return filtersPerInput() == 1 ? inputs
                                  : pickLanes(inputs, lanes, [&](int lane) { return lane / filtersPerInput(); });
  }

  /// Whether padding is multiplied as the zero point, which the bias takes off again.
  bool keepsZero() const { return problem().foldsInputZero() && problem().hasInputZero(); }

  std::vector<WindowInput> inputsUnder(const Span& span) const {
    std::map<int64_t, std::vector<std::pair<int, int64_t>>> usesByInput;
    for (int pixel = 0; pixel < span.count; ++pixel) {
      for (int64_t tap = 0; tap < horizontal_.size; ++tap) {
        usesByInput[pixel * horizontal_.stride + tap * horizontal_.dilation - horizontal_.before].emplace_back(pixel,
                                                                                                               tap);
      }
    }
    std::vector<WindowInput> inputs;
    for (const auto& [offset, uses] : usesByInput) {
      const int64_t column = span.knownColumn.value_or(0) * horizontal_.stride + offset;
      const bool isPadding = span.knownColumn && (column < 0 || column >= problem().width);
      if (!isPadding || keepsZero()) inputs.push_back({offset, isPadding, uses});
    }
    return inputs;
  }

  /// Adds one row of the window to the span's sums. Each input is loaded once, and used for all that it touches.
  Vals slide(const Row& row, const Span& span, Val origin, int64_t pixelStride, Val weights, Vals sums) const {
    const int lanes = sums[0].lanes();
    Vals factors(horizontal_.size);
    for (const auto& [offset, isPadding, uses] : inputsUnder(span)) {
      Val x = isPadding ? splat(convert(inputZero(*origin.builder, row.arguments), arithmetic_), lanes)
                        : loadInputs(origin + offset * pixelStride, lanes);
      if (!keepsZero() && problem().inputZero != 0) x = x - problem().inputZero;
      for (const auto& [pixel, tap] : uses) {
        if (!factors[tap]) factors[tap] = emitCast(load(weights + tap * lanes, lanes), arithmetic_);
        sums[pixel] = pinned(multiplyAdd(x, factors[tap], sums[pixel]));
      }
    }
    return sums;
  }

  WindowAxis vertical_;
  WindowAxis horizontal_;
  DType arithmetic_;
  DType stored_;
  double softFloatCycles_;
  /// 0 where the sums are left to LLVM.
  int assemblySpan_;
  Range innerRows_;
  int spanPixels_ = 1;
  int lanes_ = 1;
  /// The registers that they take.
  int vectors_ = 1;
  bool isVector_ = false;
  size_t streamInput_ = 0;
};

}  // namespace

bool isDepthwise(const ProductProblem& problem) {
  // Each tap of a row is generated, in each span that touches a border.
  constexpr int64_t widestWindow = 32;
  // With more, a tile reuses each input better.
  constexpr int64_t mostFilters = 8;
  // Each row that touches a border may have a bias of its own.
  constexpr int64_t tallestBorder = 1 << 14;
  const auto& [vertical, horizontal] = problem.window;
  return problem.weights && problem.groups > 1 && problem.groups == problem.channels &&
         problem.groupOutputChannels() <= mostFilters && horizontal.size <= widestWindow &&
         std::max(horizontal.before, horizontal.after) <= widestWindow &&
         std::max(vertical.before, vertical.after) <= tallestBorder;
}

Range tapsInside(const WindowAxis& axis, int64_t inputs, int64_t output) {
  const int64_t first = output * axis.stride - axis.before;
  const int64_t begin = std::clamp<int64_t>(ceilDiv(-first, axis.dilation), 0, axis.size);
  return {begin, std::clamp(ceilDiv(inputs - first, axis.dilation), begin, axis.size)};
}

std::unique_ptr<ProductKernel> makeDepthwiseKernel(const Node& node, const ProductProblem& problem,
                                                   const KernelOptions& options) {
  return isDepthwise(problem) ? std::make_unique<DepthwiseKernel>(node, problem, options) : nullptr;
}

}  // namespace ingot
