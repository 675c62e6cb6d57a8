// Integer tiles for cores without SIMD, which multiply by whole words of four weights. The upper half of
// (x2 + 65536 * x0) * (w0 + 65536 * w2) is x0 * w0 + x2 * w2, and likewise for the odd two. With those factors as
// Xe * We and Xo * Wo, a word is We + 256 * Wo, and so their sum is Xe * word + (Xo - 256 * Xe) * Wo, modulo 2^32.
#include <array>

#include "kernels/conv/optimizer_hints.h"
#include "kernels/scalar/cast.h"
#include "kernels/tiles/assembly.h"
#include "kernels/tiles/bounded_weights.h"
#include "kernels/tiles/expansion.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// Weights are stored unsigned, so that a mask widens them.
constexpr int addedToBytes = 128;
constexpr int64_t addedToHalves = 0x00800080;
constexpr int64_t addedToWord = 0x80808080;
constexpr int64_t evenBytes = 0x00ff00ff;

/// Scratch holds, for each step and pixel, the two factors of each word. In a tile for one pixel they are followed by
/// the term's start, which takes off what was added to the weights. Such a tile can also do without scratch, and make
/// these words again for each block of channels.
class WeightWordTile : public Tile {
 public:
  WeightWordTile(const ProductProblem& problem, int pixels, int channels, std::shared_ptr<const BoundedWeights> weights,
                 bool gathers = true)
      : Tile(problem, {pixels, channels, 1}, {DType::I8, problem.offsetToSigned()}),
        weights_(std::move(weights)),
        gathers_(gathers) {}

  std::string name() const override {
    return fmt::format("mul {}x{}, words, {} deep", shape().pixels, shape().channels, depth());
  }

  bool packsLike(const Tile& other) const override {
    if (!Tile::packsLike(other)) return false;
    const auto& words = static_cast<const WeightWordTile&>(other);
    return depth() == words.depth() && gathers_ == words.gathers_;
  }

  Tensor storedWeights() const override { return {}; }

  void pack(StreamWriter& stream, const Tensor&, int64_t first, int count) const override {
    weights_->pack(stream, first, count, addedToBytes, [&](int64_t position) {
      // The lowest bytes of a word's two factors are x2 and x3.
      return gathers_ ? 4 * (position / depth() * pixelWords() + position % depth() / 4 * 2 + position % 2) : position;
    });
  }

  int64_t scratchBytes() const override { return gathers_ ? steps() * shape().pixels * pixelWords() * 4 : 0; }

  double cycles(int pixels, int channels, const Core& core) const override {
    const Work outlier{
        .simple = pixels == 1 ? 1.0 : 3.0, .multiplyAdds = 1.0 * pixels, .loads = 1, .furtherWords = pixels - 1.0};
    const double making = gathers_ ? 0 : cyclesOf(workOfWord * (steps() * depth() / 4.0), core);
    return making + cyclesOf(workOfStep(pixels, channels) * steps(), core) +
           cyclesOf(Work{.simple = 2, .branches = 1} * unrolling().trips, core) +
           cyclesOf({.simple = 8.0 + pixels * channels, .loads = 4}, core) +
           weights_->cyclesOfOutliers(channels, outlier, core);
  }

  double preparationCycles(int pixels, const Core& core) const override {
    if (!gathers_) return 0;
    const Work word{.simple = hasStarts() ? 7.0 : 4.0, .loads = 1, .furtherWords = 3, .stores = 2, .branches = 0.25};
    const Work run{.simple = 4, .loads = 1, .branches = 1};
    return pixels * (cyclesOf(word * (steps() * depth() / 4.0), core) + cyclesOf(run * problem().patch().runs(), core));
  }

  Patches prepare(const Patches& patches, Val scratch) const override {
    if (!gathers_) return patches;
    const int64_t stepWords = std::ssize(patches.pixels) * pixelWords();
    const auto gather = [&](int64_t count, Vals at) {
      const int64_t pixels = std::ssize(at) - 1;
      for (int64_t k = 0; k < count; k += depth(), at.back() = at.back() + stepWords) {
        for (int64_t i = 0; i < pixels; ++i) gatherStep(at[i] + k, count - k, at.back() + i * pixelWords());
      }
      for (int64_t i = 0; i < pixels; ++i) at[i] = at[i] + count;
      return at;
    };
    return gatherInPairs(patches, scratch, pixelWords(), stepsPerRun() * stepWords, std::max(depth(), 8), gather);
  }

  Sums accumulate(const Block& block, Val& stream) const override {
    const Val inputs = block.patches.pixels[0];
    const int64_t pixels = std::ssize(block.patches.pixels);
    Vals state;
    for (const Val initial : block.initial) state.insert(state.end(), pixels, initial);
    state.push_back(reinterpret(stream, DType::I32));
    state = sumSteps(inputs, state);
    stream = reinterpret(state.back(), DType::U8);

    std::vector<Vals> channels;
    for (auto first = state.begin(); first + 1 != state.end(); first += pixels)
      channels.emplace_back(first, first + pixels);
    weights_->addOutliers(stream, channels, [&](Val place, Val weight, Vals sums) {
      // `place` is in bytes, and as if there were one pixel.
      const int64_t stepBytes = 4 * pixelWords();
      const Val at =
          reinterpret(inputs, DType::I8) + (pixels == 1 ? place : place + (place & -stepBytes) * (pixels - 1));
      const Val first = pixels == 1 ? at : pinned(at);
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        const Val x = load(first + pixel * stepBytes);
        sums[pixel] = pinned(sums[pixel] + emitCast(x, DType::I32) * weight);
      }
      return sums;
    });
    Sums sums(pixels);
    for (int64_t i = 0; i < pixels * block.channels; ++i) sums[i % pixels].push_back(channels[i / pixels][i % pixels]);
    return sums;
  }

 protected:
  /// `state` is the sums as [channel][pixel], and then the weights.
  virtual Vals sumSteps(Val inputs, const Vals& state) const = 0;
  virtual Work workOfStep(int pixels, int channels) const = 0;

  /// Of the `count` elements at `from`, and zeros.
  Vals wordsOfStep(Val from, int64_t count) const {
    const Val zero = constant(*from.builder, Scalar::ofInteger(DType::I32, 0));
    const auto element = [&](int64_t k) { return k < count ? emitCast(load(from + k), DType::I32) : zero; };
    Vals words;
    Val total = zero;
    for (int64_t k = 0; k < depth(); k += 4) {
      const Val even = pinned(element(k + 2) + (element(k) << 16));
      const Val odd = pinned(element(k + 3) + (element(k + 1) << 16));
      words.insert(words.end(), {even, odd - (even << 8)});
      total = total + even + odd;
    }
    if (hasStarts()) words.push_back(total * -addedToHalves + halfOfLowerHalf);
    return words;
  }

  bool gathers() const { return gathers_; }
  int depth() const { return weights_->depth(); }
  int64_t steps() const { return problem().patch().runs() * stepsPerRun(); }
  int64_t pixelWords() const { return depth() / 2 + (hasStarts() ? 1 : 0); }
  Unrolling unrolling() const {
    constexpr int productsPerTrip = 128;
    return unroll(steps(), std::max(productsPerTrip / (depth() * shape().pixels * shape().channels), 1));
  }

 private:
  /// What making a word's factors takes beyond loading them.
  static constexpr Work workOfWord{.simple = 7, .furtherWords = 2};

  bool hasStarts() const { return shape().pixels == 1; }
  int64_t stepsPerRun() const { return ceilDiv(problem().patch().length, depth()); }

  void gatherStep(Val from, int64_t count, Val to) const {
    const Vals words = wordsOfStep(from, count);
    for (size_t i = 0; i < words.size(); ++i) store(to + i, words[i]);
  }

  std::shared_ptr<const BoundedWeights> weights_;
  bool gathers_;
};

/// One pixel in plain operations, for cores with many registers.
class PlainWordTile final : public WeightWordTile {
 public:
  using WeightWordTile::WeightWordTile;

  static int registers(int channels, int depth) { return channels + depth / 2 + 9; }

 private:
  Work workOfStep(int, int channels) const override {
    const double words = channels * depth() / 4.0;
    return {.simple = 4 * words + 2 * channels, .multiplies = 2 * words, .loads = words + pixelWords()};
  }

  Vals sumSteps(Val inputs, const Vals& state) const override {
    const Val mask = pinned(like(state[0], evenBytes));
    const size_t channels = state.size() - 1;
    const auto advance = [&](int64_t count, Vals now) {
      Val& weights = now[channels];
      Val& at = now[channels + 1];
      for (int64_t step = 0; step < count; ++step, at = at + (gathers() ? pixelWords() : depth())) {
        Vals x = gathers() ? Vals() : wordsOfStep(at, depth());
        for (int64_t i = 0; i < pixelWords() && gathers(); ++i) x.push_back(load(at + i));
        for (Val& word : x) word = pinned(word);
        for (Val& sum : std::span(now).first(channels)) {
          Val term = x.back();
          for (int i = 0; i < depth() / 2; i += 2, weights = weights + 1) {
            const Val word = load(weights);
            term = pinned(term + x[i] * word + x[i + 1] * (word >> 8 & mask));
          }
          sum = pinned(sum + (term >> 16));
        }
      }
      weights = pinned(weights);
      at = pinned(at);
      return now;
    };
    const Unrolling plan = unrolling();
    Vals now = state;
    now.push_back(inputs);
    now = repeat(*inputs.builder, plan.trips, advance(plan.head, now),
                 [&](Val, const Vals& before) { return advance(plan.body, before); });
    now.pop_back();
    return now;
  }
};

/// One pixel on Armv7-M, in steps of one word.
class Thumb2ChannelsTile final : public WeightWordTile {
 public:
  using WeightWordTile::WeightWordTile;

  static constexpr int otherRegisters = 10;

 private:
  Work workOfStep(int, int channels) const override {
    return {.simple = 2.0 * channels,
            .multiplyAdds = 2.0 * channels,
            .loads = 1.0 + static_cast<double>(ceilDiv(channels, 2)),
            .furtherWords = 2.0 + static_cast<double>(floorDiv(channels, 2))};
  }

  Vals sumSteps(Val start, const Vals& state) const override {
    using Register = Assembly::Register;
    Assembly a(*start.builder);
    const Register inputs = a.holding(start);
    const std::array x{a.temporary(), a.temporary(), a.temporary()};
    const std::array words{a.temporary(), a.temporary()};
    const Register weights = a.holding(state.back());
    std::vector<Register> sums = a.holdingAll(std::span(state).first(state.size() - 1));
    const Register odd = a.temporary();
    const Register mask = a.temporary();

    a("mov {}, #{}", mask, evenBytes);
    a.repeat(unrolling(), [&] {
      if (gathers()) {
        a("ldm {}!, {{{}, {}, {}}}", inputs, x[0], x[1], x[2]);
      } else {
        a("ldrsb {1}, [{0}, #2]\nldrsb {2}, [{0}, #3]\nldrsb {3}, [{0}, #1]\nldrsb {4}, [{0}], #4", inputs, x[0], x[1],
          words[1], words[0]);
        a("add {0}, {0}, {2}, lsl #16\nadd {1}, {1}, {3}, lsl #16", x[0], x[1], words[0], words[1]);
        a("add {2}, {0}, {1}\nsub {1}, {1}, {0}, lsl #8", x[0], x[1], x[2]);
        a("add {0}, {0}, {0}, lsl #16\nrsb {0}, {0}, #{1}\nlsl {0}, {0}, #7", x[2], halfOfLowerHalf / addedToBytes);
      }
      for (size_t i = 0; i < sums.size(); ++i) {
        if (i % 2 == 0 && i + 1 < sums.size()) a("ldm {}!, {{{}, {}}}", weights, words[0], words[1]);
        if (i % 2 == 0 && i + 1 == sums.size()) a("ldr {}, [{}], #4", words[0], weights);
        a("and {0}, {1}, {2}, lsr #8\nmla {2}, {2}, {3}, {4}", odd, mask, words[i % 2], x[0], x[2]);
        a("mla {0}, {1}, {2}, {0}\nadd {3}, {3}, {0}, asr #16", words[i % 2], odd, x[1], sums[i]);
      }
    });
    a.emit();
    sums.push_back(weights);
    return a[sums];
  }
};

/// One channel on Armv7-M, in steps of one word. A term's lower half has 127 to spare, so its start also counts trips.
class Thumb2PixelsTile final : public WeightWordTile {
 public:
  Thumb2PixelsTile(const ProductProblem& problem, int pixels, std::shared_ptr<const BoundedWeights> weights,
                   int registers)
      : WeightWordTile(problem, pixels, 1, std::move(weights)),
        pixelsPerLoad_(pixels + otherRegisters + 2 <= registers ? 2 : 1) {}

  static constexpr int otherRegisters = 8;

  bool canCountTrips() const { return unrolling().trips <= mostTrips; }

 private:
  static constexpr int mostTrips = 127;

  Work workOfStep(int pixels, int) const override {
    const auto loads = static_cast<double>(ceilDiv(pixels, pixelsPerLoad_));
    return {
        .simple = 3.0 + pixels, .multiplyAdds = 2.0 * pixels, .loads = 1 + loads, .furtherWords = 2 * pixels - loads};
  }

  Vals sumSteps(Val start, const Vals& state) const override {
    using Register = Assembly::Register;
    Assembly a(*start.builder);
    const Register inputs = a.holding(start);
    std::vector<Register> x;
    for (int i = 0; i < 2 * pixelsPerLoad_; ++i) x.push_back(a.temporary());
    std::vector<Register> held = a.holdingAll(state);
    const Register word = a.temporary();
    const Register odd = a.temporary();
    const Register mask = a.temporary();
    const Register half = a.temporary();

    const auto writeSteps = [&](int64_t count) {
      for (int64_t step = 0; step < count; ++step) {
        a("ldr {0}, [{1}], #4\nand {2}, {3}, {0}, lsr #8", word, held.back(), odd, mask);
        a("sub {}, #{}\nsub {}, #{}", word, addedToWord, odd, addedToHalves);
        for (size_t pixel = 0; pixel + 1 < held.size(); ++pixel) {
          const size_t i = pixel % pixelsPerLoad_ * 2;
          const bool loadsTwo = pixelsPerLoad_ == 2 && pixel + 2 < held.size();
          if (i == 0) a("ldm {}!, {{{}-{}}}", inputs, x[0], x[loadsTwo ? 3 : 1]);
          a("mla {0}, {0}, {1}, {2}\nmla {0}, {3}, {4}, {0}", x[i], word, half, x[i + 1], odd);
          a("add {0}, {0}, {1}, asr #16", held[pixel], x[i]);
        }
      }
    };
    const Unrolling plan = unrolling();
    a("mov {}, #{}\nmovw {}, #{}", mask, evenBytes, half, halfOfLowerHalf + plan.trips);
    writeSteps(plan.head);
    if (plan.trips > 0) {
      a("1:");
      writeSteps(plan.body);
      a("sub {0}, #1\ntst {0}, #{1}\nbne 1b", half, mostTrips);
    }
    a.emit();
    return a[held];
  }

  int pixelsPerLoad_;
};

template <typename OnePixelTile>
void addOnePixelTiles(const ProductProblem& problem, int channels, const std::shared_ptr<const BoundedWeights>& weights,
                      Tiles& tiles) {
  tiles.push_back(std::make_unique<OnePixelTile>(problem, 1, channels, weights));
  if (problem.patch().runs() == 1 && problem.patch().length % weights->depth() == 0)
    tiles.push_back(std::make_unique<OnePixelTile>(problem, 1, channels, weights, false));
}

void addThumb2WordTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const auto weights = BoundedWeights::of(problem, 4, options);
  if (!weights) return;
  const int registers = options.target.registers(DType::I32);
  for (int channels = 2; channels + Thumb2ChannelsTile::otherRegisters <= registers; ++channels)
    addOnePixelTiles<Thumb2ChannelsTile>(problem, channels, weights, tiles);
  for (int pixels = 2; pixels <= problem.pixels() && pixels + Thumb2PixelsTile::otherRegisters <= registers; ++pixels) {
    auto tile = std::make_unique<Thumb2PixelsTile>(problem, pixels, weights, registers);
    if (tile->canCountTrips()) tiles.push_back(std::move(tile));
  }
}

}  // namespace

void addWeightWordTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  if (!lacksSimd(target)) return;
  if (target.has("mclass") && !target.has(expandTilesFeature)) {
    if (target.has("thumb2")) addThumb2WordTiles(problem, options, tiles);
    return;
  }
  for (const int depth : {4, 8, 16}) {
    const auto weights = BoundedWeights::of(problem, depth, options);
    if (!weights) return;
    for (int channels = 2; channels <= std::min<int64_t>(problem.outputChannels, 10) &&
                           PlainWordTile::registers(channels, depth) <= target.registers(DType::I32);
         ++channels) {
      addOnePixelTiles<PlainWordTile>(problem, channels, weights, tiles);
    }
  }
}

}  // namespace ingot
