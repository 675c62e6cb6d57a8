// Integer tiles for cores with many registers and no SIMD. A sum seldom needs more than 21 bits, so the sums of a few
// pixels or of a few channels share words, and take fewer multiplications than there are sums.
#include <algorithm>
#include <bit>

#include "kernels/conv/compressed_weights.h"
#include "kernels/conv/optimizer_hints.h"
#include "kernels/scalar/cast.h"
#include "kernels/tiles/expansion.h"
#include "kernels/tiles/shared_words.h"
#include "kernels/tiles/tile.h"
#include "kernels/tiles/word_products.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// A patch may be summed in equal parts, since shorter sums need fewer bits.
struct SumParts {
  int64_t count = 1;
  /// Of any part's sum, with its sign.
  int bits = 32;
};

class SharedWordTile : public Tile {
 public:
  std::string name() const override {
    return fmt::format("mul {}x{}, {} in {} words{}", shape().pixels, shape().channels,
                       side_ == Side::Pixels ? "pixels" : "channels", sharing(shape().pixels, shape().channels).words(),
                       parts_.count > 1 ? fmt::format(", {} parts", parts_.count) : "");
  }

  Tensor storedWeights() const override { return problem().centredWeights(DType::I8); }

  double cycles(int pixels, int channels, const Core& core) const override {
    const WordProducts loop = loopOf(pixels, channels);
    const int64_t steps = loop.steps.head + loop.steps.trips * loop.steps.body;
    const Work step{.multiplyAdds = 1.0 * loop.words * loop.bytes, .loads = 1.0 * loop.words + loop.bytes};
    const Work run{.simple = 6.0 + 3 * loop.steps.trips, .branches = 1.0 * loop.steps.trips};
    const Work part{
        .simple = 4.0 + loop.bytes * (loop.words + sharing(pixels, channels).operationsToSplit()) + pixels * channels,
        .loads = 4};
    // From part to part, the totals wait on the stack.
    const double waits = parts_.count > 1 ? (static_cast<double>(parts_.count) + 1) * pixels * channels : 0;
    return cyclesOf(step * depth(), core) + cyclesOf(run * floorDiv(depth(), steps), core) +
           cyclesOf(part * parts_.count, core) +
           cyclesOf({.simple = 1.0 * channels, .loads = waits, .stores = waits}, core);
  }

  Sums accumulate(const Block& block, Val& stream) const override {
    CodeBuilder& code = *stream.builder;
    const int pixels = static_cast<int>(block.patches.pixels.size());
    const SharedWords shared = sharing(pixels, block.channels);
    // As [channel][pixel], and then the weights.
    Vals totals;
    for (const Val initial : block.initial)
      totals.insert(totals.end(), pixels, pinned(initial - static_cast<int32_t>(parts_.count * shared.excess())));
    totals.push_back(stream);
    totals = repeat(code, parts_.count, totals, [&](Val part, Vals state) {
      const int groups = side_ == Side::Pixels ? block.channels : pixels;
      Vals words;
      for (int i = 0; i < groups * shared.words(); ++i)
        words.push_back(like(state[0], shared.start(i % shared.words())));
      words = sumPart(block, part, words, state.back());
      for (int group = 0; group < groups; ++group) {
        const Vals sums = shared.split(std::span(words).subspan(int64_t{group} * shared.words(), shared.words()));
        for (size_t i = 0; i < sums.size(); ++i) {
          Val& total = state[side_ == Side::Pixels ? int64_t{group} * pixels + i : i * pixels + group];
          total = total + sums[i];
        }
      }
      return state;
    });
    stream = afterPadding(totals.back(), side_ == Side::Pixels ? depth() * block.channels : 0);

    Sums sums(pixels);
    for (int i = 0; i < pixels * block.channels; ++i) sums[i % pixels].push_back(totals[i]);
    return sums;
  }

 protected:
  /// Whose sums share words.
  enum class Side : uint8_t { Pixels, Channels };

  SharedWordTile(const ProductProblem& problem, int pixels, int channels, Side side, SumParts parts, Goal goal)
      : Tile(
            problem, {pixels, channels, 1},
            {.dtype = DType::I8, .offset = problem.offsetToSigned(), .isBanded = side == Side::Channels && pixels > 1}),
        side_(side),
        parts_(parts),
        goal_(goal) {}

  virtual WordProducts loopOf(int pixels, int channels) const = 0;
  /// Moves `weights`, a pointer to bytes, past those of the part.
  virtual Vals sumPart(const Block& block, Val part, Vals words, Val& weights) const = 0;

  int64_t depth() const { return problem().patch().depth(); }
  int64_t parts() const { return parts_.count; }
  SharedWords sharing(int pixels, int channels) const {
    return {side_ == Side::Pixels ? pixels : channels, parts_.bits};
  }

  Unrolling inTrips(int64_t steps, int64_t perTrip = 8) const {
    constexpr int64_t mostWithoutLoop = 9;
    return unroll(steps, goal_ == Goal::Size ? 1 : steps <= mostWithoutLoop ? steps : perTrip);
  }

 private:
  Side side_;
  SumParts parts_;
  Goal goal_;
};

/// Scratch holds the patches as [element][word], and the weights lie as [element][channel].
class SharedPixelsTile final : public SharedWordTile {
 public:
  SharedPixelsTile(const ProductProblem& problem, int pixels, int channels, SumParts parts, Goal goal)
      : SharedWordTile(problem, pixels, channels, Side::Pixels, parts, goal) {}

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    packInGroups(stream, problem(), weights, {first, first + count}, 1, count);
  }

  int64_t scratchBytes() const override { return depth() * sharing(shape().pixels, 1).words() * 4; }

  double preparationCycles(int pixels, const Core& core) const override {
    const SharedWords shared = sharing(pixels, 1);
    const Work element{
        .simple = 2.0 * shared.additionsToJoin() + 1, .loads = 1.0 * pixels, .stores = 1.0 * shared.words()};
    const Work run{.simple = 4.0 + pixels, .branches = 1};
    return cyclesOf(element * depth(), core) + cyclesOf(run * problem().patch().runs(), core);
  }

  Patches prepare(const Patches& patches, Val scratch) const override {
    const SharedWords shared = sharing(static_cast<int>(patches.pixels.size()), 1);
    const Val words = reinterpret(scratch, DType::I32);
    const int64_t length = patches.shape.length;
    const Unrolling plan = inTrips(length, 4);
    patches.forEachRun({words}, [&](const Vals& starts, const Vals& to) {
      forEachBlock(*scratch.builder, length, std::max(plan.head, plan.body), [&](Val first, int64_t count) {
        for (int64_t k = 0; k < count; ++k) {
          Vals values;
          for (const Val start : starts) values.push_back(emitCast(load(start + first + k), DType::I32));
          const Vals joined = shared.join(values);
          for (int i = 0; i < shared.words(); ++i)
            store(to[0] + first * shared.words() + (k * shared.words() + i), joined[i]);
        }
      });
      return Vals{to[0] + length * shared.words()};
    });
    return {patches.shape, Vals(patches.pixels.size(), words)};
  }

 private:
  WordProducts loopOf(int pixels, int channels) const override {
    return {sharing(pixels, channels).words(), channels, channels, 1, inTrips(depth() / parts())};
  }

  Vals sumPart(const Block& block, Val part, Vals words, Val& weights) const override {
    const WordProducts loop = loopOf(static_cast<int>(block.patches.pixels.size()), block.channels);
    words.push_back(block.patches.pixels[0] + part * (depth() / parts() * loop.words));
    words.push_back(reinterpret(weights, DType::I8));
    words = loop.emit(words);
    weights = reinterpret(words.back(), DType::U8);
    return words;
  }
};

/// The weights lie as [element][word]. They take twice the flash or more, and the inputs need no preparing.
class SharedChannelsTile final : public SharedWordTile {
 public:
  SharedChannelsTile(const ProductProblem& problem, int pixels, int channels, SumParts parts, Goal goal)
      : SharedWordTile(problem, pixels, channels, Side::Channels, parts, goal) {}

  /// A part is whole rows of a patch, or a piece of its only run.
  static bool canPart(const PatchShape& patch, int64_t parts) { return patch.rows % parts == 0 || patch.runs() == 1; }

  int64_t extraFlashBytes() const override {
    const auto ofBlock = [&](int64_t count) { return 4 * sharing(1, static_cast<int>(count)).words() - count; };
    const int64_t channels = problem().groupOutputChannels();
    const int block = shape().channels;
    return problem().groups * depth() * (channels / block * ofBlock(block) + ofBlock(channels % block));
  }

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    const SharedWords shared = sharing(1, count);
    for (int64_t k = 0; k < depth(); ++k) {
      std::vector<int64_t> values;
      for (int i = 0; i < count; ++i) values.push_back(weights.at(k * problem().outputChannels + first + i).integer());
      for (const int64_t word : shared.join(values)) stream.append(Scalar::ofInteger(DType::I32, word));
    }
  }

 private:
  PatchShape partShape() const {
    PatchShape part = problem().patch();
    (part.runs() == 1 ? part.length : part.rows) /= parts();
    return part;
  }

  WordProducts loopOf(int pixels, int channels) const override {
    return {sharing(pixels, channels).words(), pixels, 1, 0, inTrips(partShape().length)};
  }

  Vals sumPart(const Block& block, Val part, Vals words, Val& weights) const override {
    const Patches& patches = block.patches;
    const PatchShape shape = partShape();
    WordProducts loop = loopOf(static_cast<int>(patches.pixels.size()), block.channels);
    loop.byteStride = patches.pixelStride;
    words.push_back(reinterpret(weights, DType::I32));
    words = repeat(*part.builder, shape.runs(), words, [&](Val run, Vals state) {
      const Val row = part * shape.rows + quotient(run, shape.columns);
      state.push_back(patches.pixels[0] +
                      (patches.shape.runs() == 1
                           ? part * shape.length
                           : patches.rowOffset(row) + remainder(run, shape.columns) * patches.columnStride));
      state = loop.emit(state);
      state.pop_back();
      return state;
    });
    weights = reinterpret(words.back(), DType::U8);
    return words;
  }
};

/// For each number of bits, the fewest parts whose sums of signed bytes fit it. The first way has one part.
std::vector<SumParts> waysToPart(const ProductProblem& problem) {
  constexpr int64_t shortestPart = 32;
  constexpr int64_t mostParts = 12;
  const int64_t depth = problem.patch().depth();
  const int64_t channels = problem.outputChannels;
  // Of each channel's weights before each element.
  std::vector<int64_t> magnitudes(channels);
  for (const int64_t size : problem.weightMagnitudes())
    magnitudes.push_back(magnitudes[magnitudes.size() - channels] + size);

  std::vector<SumParts> ways;
  for (int64_t count = 1; count <= std::clamp<int64_t>(depth / shortestPart, 1, mostParts); ++count) {
    if (depth % count != 0) continue;
    const int64_t step = depth / count * channels;
    int64_t largest = 0;
    for (int64_t part = 0; part < count; ++part) {
      for (int64_t i = part * step; i < part * step + channels; ++i)
        largest = std::max(largest, magnitudes[i + step] - magnitudes[i]);
    }
    const int bits = std::min(static_cast<int>(std::bit_width<uint64_t>(128 * largest)) + 1, 32);
    if (ways.empty() || bits < ways.back().bits) ways.push_back({count, bits});
  }
  return ways;
}

}  // namespace

void addSharedWordTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  const bool hasBetter = target.has("mclass") && !target.has(expandTilesFeature);
  if (!lacksSimd(target) || hasBetter || !isByteProduct(problem, DType::I8) || problem.packsFilter ||
      problem.patch().depth() == 0) {
    return;
  }
  const bool weightsMayGrow = problem.uses.empty() && !problem.sharesWeights && options.goal == Goal::Speed &&
                              !CompressedWeights::suit(problem, target);
  const int64_t channels = problem.groupOutputChannels();
  for (const SumParts& parts : waysToPart(problem)) {
    for (int sums = 2; sums <= (options.goal == Goal::Size ? 3 : 12); ++sums) {
      WordProducts loop{.words = SharedWords(sums, parts.bits).words()};
      for (; loop.words < sums && loop.bytes <= 8 && loop.registers() <= target.registers(DType::I32); ++loop.bytes) {
        if (sums <= problem.pixels() && loop.bytes <= channels)
          tiles.push_back(std::make_unique<SharedPixelsTile>(problem, sums, loop.bytes, parts, options.goal));
        if (weightsMayGrow && SharedChannelsTile::canPart(problem.patch(), parts.count) && sums <= channels &&
            loop.bytes <= problem.pixels())
          tiles.push_back(std::make_unique<SharedChannelsTile>(problem, loop.bytes, sums, parts, options.goal));
      }
    }
  }
}

}  // namespace ingot
