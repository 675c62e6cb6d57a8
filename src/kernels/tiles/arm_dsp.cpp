// Integer tiles for the DSP extension of the Cortex-M4, M7 and M33. They differ in where their inputs become 16 bits
// wide. Weights stay 8 bits wide in flash.
#include "kernels/tiles/arm_dsp.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "kernels/conv/compressed_weights.h"
#include "kernels/tiles/expansion.h"
#include "kernels/tiles/smlad_sums.h"
#include "kernels/tiles/tile.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// Weights lie as [run][step][pair of channels].
class SmladTile : public Tile {
 public:
  /// In the first `evensFirst` elements of a run, a step takes elements 0 and 2 of four, and the next 1 and 3.
  SmladTile(const ProductProblem& problem, const SmladShape& shape, TileInput input, int64_t evensFirst,
            const KernelOptions& options)
      : Tile(problem, {shape.pixels, shape.channels, 1}, input),
        sums_(shape),
        evensFirst_(evensFirst),
        registers_(options.target.registers(DType::I32)),
        small_(options.goal == Goal::Size) {}

  bool packsLike(const Tile& other) const override {
    return Tile::packsLike(other) && sums_.weights == static_cast<const SmladTile&>(other).sums_.weights;
  }

  double cycles(int pixels, int channels, const Core& core) const override {
    const SmladShape shape = shapeOf(pixels, channels);
    const double trips = static_cast<double>(ceilDiv(steps(), mostSteps(shape, false, core)));
    const Work loop{.simple = 2.0 + shape.inRam, .loads = shape.registers() < registers_ ? 0.0 : 1.0, .branches = 1};
    const double results = pixels * shape.channels;
    const Work around{
        .simple = 14 + (shape.weights == SmladWeights::Joined ? 0.5 * results : 0) + (trips > 1 ? results : 0),
        .loads = 3,
        .branches = 1};
    return cyclesOf(workOfStep(shape) * steps(), core) + (trips > 1 ? cyclesOf(loop * trips, core) : 0) +
           cyclesOf(around, core);
  }

  Tensor storedWeights() const override {
    if (sums_.weights == SmladWeights::OffsetBytes) return problem().offsetWeights(DType::I8, -middle());
    Tensor centred = problem().centredWeights(sums_.weights == SmladWeights::Halfwords ? DType::I16 : DType::I8);
    if (sums_.weights != SmladWeights::Joined) return centred;
    // A negative low byte borrows from the high one.
    return Tensor::generate(centred.type(), [&](int64_t i) {
      const bool borrows = i % problem().groupOutputChannels() % 2 == 1 && centred.at(i - 1).integer() < 0;
      return Scalar::ofInteger(DType::I8, centred.at(i).integer() - borrows);
    });
  }

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    const PatchShape patch = problem().patch();
    const Scalar zero = Scalar::ofInteger(weights.dtype(), -weightOffset());
    const auto append = [&](int64_t run, int64_t k, int channel) {
      if (k >= patch.length || channel >= count) return stream.append(zero);
      stream.append(weights, (run * patch.length + k) * problem().outputChannels + first + channel);
    };
    const bool byChannel = sums_.weights == SmladWeights::Halfwords;
    for (int64_t step = 0; step < steps(); ++step) {
      const std::array<int64_t, 2> pair = pairAt(step % stepsPerRun());
      for (int channel = 0; channel < count; channel += 2) {
        for (int i = 0; i < 4; ++i)
          append(step / stepsPerRun(), pair[byChannel ? i % 2 : i / 2], channel + (byChannel ? i / 2 : i % 2));
      }
    }
  }

  std::optional<Packing> packing(int count) const override {
    if (sums_.weights == SmladWeights::Joined || sums_.weights == SmladWeights::Halfwords) return std::nullopt;
    const int64_t ofStep = 2 * roundUp(count, 2);
    const auto place = [ofStep, this](int64_t k, int channel) {
      const bool inQuad = k < evensFirst_;
      const int64_t step = inQuad ? k / 4 * 2 + k % 2 : k / 2;
      return step * ofStep + channel / 2 * 4 + (inQuad ? k % 4 / 2 : k % 2) * 2 + channel % 2;
    };
    return Packing{DType::I8, -problem().filterZero - weightOffset(), steps() * ofStep, -weightOffset(), place, 4};
  }

 protected:
  virtual int inputRegisters(int pixels) const { return pixels; }
  virtual Work workOfStep(const SmladShape& shape) const { return shape.workOfStep(0); }

  int64_t stepsPerRun() const { return ceilDiv(roundUp(problem().patch().length, input().granule), 2); }
  int64_t steps() const { return problem().patch().runs() * stepsPerRun(); }
  bool isSmall() const { return small_; }
  std::string shapeName() const { return fmt::format("smlad {}x{}", shape().pixels, shape().channels); }

  SmladShape shapeOf(int pixels, int channels) const {
    SmladShape shape = sums_;
    shape.pixels = pixels;
    shape.channels = static_cast<int>(roundUp(channels, 2));
    return SmladShape::fitting(shape, inputRegisters(pixels), registers_).value();
  }

  /// The steps that may be written out.
  int64_t mostSteps(const SmladShape& shape, bool sharesLoop, const Core& core) const {
    if (small_) return 2;
    return std::max<int64_t>(codeBudget(shape.pixels, shape.channels, sharesLoop, core) / shape.codeBytesOfStep(), 2);
  }

  /// `write` gets the most steps that it may write out.
  Sums sum(const Block& block, Val inputs, const Vals& initial, Val& stream,
           const std::function<void(SmladSums&, int64_t)>& write) const {
    const SmladShape shape = shapeOf(static_cast<int>(block.patches.pixels.size()), block.channels);
    const Target& target = stream.builder->target();
    const SmladStart start{shape, inputs, stream, initial, weightOffset(), input().shift};
    const std::unique_ptr<SmladSums> sums =
        target.has(expandTilesFeature) ? plainSmladSums(start) : assembledSmladSums(start);
    write(*sums, mostSteps(shape, block.sharesLoop, target.core()));
    return sums->finish(stream);
  }

 private:
  int64_t middle() const { return problem().filter == DType::U8 ? 128 : 0; }
  int64_t weightOffset() const {
    return sums_.weights == SmladWeights::OffsetBytes ? middle() - problem().filterZero : 0;
  }

  /// The positions in a run of the two inputs that a step multiplies.
  std::array<int64_t, 2> pairAt(int64_t step) const {
    const bool inQuad = 2 * step < evensFirst_;
    const int64_t first = inQuad ? step / 2 * 4 + step % 2 : 2 * step;
    return {first, first + (inQuad ? 2 : 1)};
  }

  SmladShape sums_;
  int64_t evensFirst_;
  int registers_;
  bool small_;
};

/// Reads its patches where they lie in a band of halfwords, so that each input is widened once.
class BandTile final : public SmladTile {
 public:
  static TileInput inputOf(const ProductProblem& problem) {
    const bool isBytes = sizeOf(problem.input) == 1;
    const bool inQuads = isBytes && problem.channels % 4 == 0 && problem.groups == 1;
    const bool doubles = inQuads && problem.finishing.doublesSum && problem.finishing.bounds->magnitude() < 1 << 22;
    return {DType::I16,       problem.offsetToUnsigned(), 2, /*isBanded=*/true, /*evensFirst=*/inQuads,
            /*shift=*/doubles};
  }

  static bool suits(const ProductProblem& problem, int pixels, const Target& target) {
    const Dims strides = Band(problem, inputOf(problem)).layout(1).strides;
    const int64_t pixelStride =
        problem.outputWidth == 1 ? strides[0] * problem.window[0].stride : strides[1] * problem.window[1].stride;
    const bool isAligned =
        pixelStride % 2 == 0 && strides[0] % 2 == 0 && (problem.groups == 1 || problem.groupChannels() % 2 == 0);
    return problem.patch().columns == 1 && (pixels - 1) * pixelStride <= 1500 &&
           (isAligned || target.allowsUnalignedAccess());
  }

  BandTile(const ProductProblem& problem, const SmladShape& shape, const KernelOptions& options)
      : SmladTile(problem, shape, inputOf(problem), inputOf(problem).evensFirst ? problem.patch().length : 0, options) {
  }

  std::string name() const override { return shapeName(); }

  Sums accumulate(const Block& block, Val& stream) const override {
    const Patches& patches = block.patches;
    return sum(block, patches.pixels[0], block.initial, stream, [&](SmladSums& sums, int64_t most) {
      const auto run = [&] {
        sums.repeat(stepsPerRun(), most, 1, [&] { sums.step(2 * patches.pixelStride, 4); });
        sums.skipInputs(2 * patches.rowStride - 4 * stepsPerRun());
      };
      sums.repeat(patches.shape.rows, std::max<int64_t>(most / stepsPerRun(), 1), stepsPerRun(), run);
    });
  }
};

/// Widens its own few patches, and interleaves them. It takes any window at any alignment, and no band where there is
/// no padding.
class GatheringTile final : public SmladTile {
 public:
  GatheringTile(const ProductProblem& problem, const SmladShape& shape, const KernelOptions& options)
      : SmladTile(problem, shape, {problem.input},
                  sizeOf(problem.input) == 1 ? roundDown(problem.patch().length, 4) : 0, options) {}

  std::string name() const override { return shapeName() + ", gathered"; }

  double preparationCycles(int pixels, const Core& core) const override {
    const Work run{.simple = 4.0 + pixels, .loads = 2, .branches = 1};
    return cyclesOf(Work{.simple = 1, .loads = 0.75, .stores = 1} * (steps() * pixels), core) +
           cyclesOf(run * problem().patch().runs(), core);
  }
  int64_t scratchBytes() const override { return steps() * shape().pixels * 4; }

  Patches prepare(const Patches& patches, Val scratch) const override {
    CodeBuilder& code = *scratch.builder;
    const Val words = reinterpret(scratch, DType::I32);
    const auto pixels = static_cast<int64_t>(patches.pixels.size());
    const int64_t quads = patches.shape.length / 4;
    patches.forEachRun({words}, [&](const Vals& starts, const Vals& to) {
      forEachBlock(code, quads, isSmall() ? 1 : 2, [&](Val first, int64_t count) {
        for (int64_t i = 0; i < count; ++i)
          widenQuad(starts, (first + i) * 4, to[0] + (first + i) * (2 * pixels), patches.alignment);
      });
      for (int64_t step = 2 * quads; step < stepsPerRun(); ++step) widenPair(starts, 2 * step, to[0] + step * pixels);
      return Vals{to[0] + stepsPerRun() * pixels};
    });
    return {patches.shape, Vals(pixels, words)};
  }

  Sums accumulate(const Block& block, Val& stream) const override {
    return sum(block, block.patches.pixels[0], block.initial, stream, [&](SmladSums& sums, int64_t most) {
      sums.repeat(steps(), most, 1, [&] { sums.step(4, 4 * std::ssize(block.patches.pixels)); });
    });
  }

 private:
  /// Two steps' worth of each pixel.
  void widenQuad(const Vals& starts, Val k, Val to, int alignment) const {
    const int size = sizeOf(problem().input);
    Vals words(2 * starts.size());
    for (size_t pixel = 0; pixel < starts.size(); ++pixel) {
      const Val source = reinterpret(starts[pixel] + k, DType::I32);
      const Val word = load(source, 1, alignment);
      words[pixel] = size == 1 ? widenBytes(word, problem().input, false) : word;
      words[starts.size() + pixel] =
          size == 1 ? widenBytes(word, problem().input, true) : load(source + 1, 1, alignment);
    }
    for (size_t i = 0; i < words.size(); ++i) store(to + i, words[i]);
  }

  /// The second element may lie beyond the run. Its weight is then zero, so it is left as it is.
  void widenPair(const Vals& starts, int64_t k, Val to) const {
    for (size_t pixel = 0; pixel < starts.size(); ++pixel) {
      for (int64_t i = 0; i < std::min<int64_t>(2, problem().patch().length - k); ++i) {
        store(reinterpret(to + pixel, DType::I16) + i, convert(load(starts[pixel] + (k + i)), DType::I16));
      }
    }
  }
};

/// One pixel, whose bytes it widens as it goes. It takes no scratch.
class VectorTile final : public SmladTile {
 public:
  VectorTile(const ProductProblem& problem, const SmladShape& shape, const KernelOptions& options)
      : SmladTile(problem, shape, {problem.input, 0, 4}, roundUp(problem.patch().length, 4), options) {}

  std::string name() const override { return shapeName() + ", direct"; }

  Sums accumulate(const Block& block, Val& stream) const override {
    return sumRuns(block, stream, [&](const Vals& starts, Vals state) {
      Val weights = state.back();
      state.pop_back();
      state = sum(block, starts[0], state, weights, [&](SmladSums& sums, int64_t most) {
        sums.repeat(stepsPerRun() / 2, most / 2, 2, [&] { sums.stepsOnBytes(problem().input == DType::I8); });
      })[0];
      state.resize(block.channels);
      state.push_back(weights);
      return state;
    });
  }

 private:
  int inputRegisters(int) const override { return 2; }
  Work workOfStep(const SmladShape& shape) const override {
    Work work = shape.workOfStep(2);
    work.simple += 1;
    work.loads += 0.5;
    return work;
  }
};

SmladWeights weightsOf(const ProductProblem& problem, const Target& target) {
  if (!problem.weightsFit(DType::I8))
    return sizeOf(problem.filter) == 1 ? SmladWeights::OffsetBytes : SmladWeights::Halfwords;
  const std::optional<Interval>& sums = problem.finishing.bounds;
  const bool joins = sums && sums->magnitude() < 1 << 23 && problem.centredBounds()->low > -128 &&
                     !CompressedWeights::suit(problem, target);
  return joins ? SmladWeights::Joined : SmladWeights::Bytes;
}

}  // namespace

bool suitsSmlad(const ProductProblem& problem, const Target& target) {
  const bool hasNarrowInput = problem.input == DType::I8 || problem.input == DType::U8 || problem.input == DType::I16;
  return target.has("mclass") && target.has("dsp") && !target.has("mve") && !target.bigEndian && hasNarrowInput &&
         problem.accumulator == DType::I32 && problem.patch().depth() > 0 && problem.weightsFit(DType::I16);
}

Val addHalfwords(Val a, Val b) { return intrinsic(Intrinsic::AddHalves, {a, b}); }
Val subtractHalfwords(Val a, Val b) { return intrinsic(Intrinsic::SubtractHalves, {a, b}); }

Val widenBytes(Val word, DType bytes, bool odd) {
  const Val bits = reinterpret(word, DType::U32);
  const Intrinsic widen = bytes == DType::I8 ? Intrinsic::SignedEvenBytes : Intrinsic::UnsignedEvenBytes;
  return reinterpret(intrinsic(widen, {odd ? (bits >> 8) | (bits << 24) : bits}), word.dtype());
}

void addArmDspTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  if (!suitsSmlad(problem, target)) return;
  constexpr int64_t deepestGatheredPatch = 4096;
  const int registers = target.registers(DType::I32);
  const bool readsBytes = sizeOf(problem.input) == 1 && target.allowsUnalignedAccess();
  // For a single pixel, a widened copy would take more RAM than its few percent are worth.
  const bool widensFirst = !readsBytes || problem.pixels() > 1;
  SmladShape wanted{.weights = weightsOf(problem, target), .inRam = problem.stagesWeights};
  for (wanted.pixels = 1; wanted.pixels <= std::min<int64_t>(4, problem.pixels()); ++wanted.pixels) {
    for (wanted.channels = 2; wanted.channels <= std::min<int64_t>(8, problem.groupOutputChannels() + 1);
         wanted.channels += 2) {
      const std::optional<SmladShape> shape = SmladShape::fitting(wanted, wanted.pixels, registers);
      if (shape && widensFirst && BandTile::suits(problem, wanted.pixels, target))
        tiles.push_back(std::make_unique<BandTile>(problem, *shape, options));
      if (shape && widensFirst && problem.patch().depth() <= deepestGatheredPatch)
        tiles.push_back(std::make_unique<GatheringTile>(problem, *shape, options));
      const std::optional<SmladShape> direct = SmladShape::fitting(wanted, 2, registers);
      if (direct && wanted.pixels == 1 && readsBytes)
        tiles.push_back(std::make_unique<VectorTile>(problem, *direct, options));
    }
  }
}

}  // namespace ingot
