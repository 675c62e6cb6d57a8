// Integer tiles for cores without SIMD, on which one multiplication serves two pixels. A word holds a + 65536 * b, and
// the products of two such words with their weights still fit its halves. Of each such term, one sum takes the whole,
// and wraps, and another takes the upper half, rounded. That is b's sum, and what the first has beyond it is a's.
#include <algorithm>
#include <array>

#include "kernels/scalar/cast.h"
#include "kernels/tiles/assembly.h"
#include "kernels/tiles/bounded_weights.h"
#include "kernels/tiles/outer_product.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// A step takes two elements of each patch, or as many as bounded weights allow. Scratch holds the patches as
/// [step][pair of pixels][element], and the weights lie as [step][channel][element].
class PixelPairTile : public Tile {
 public:
  PixelPairTile(const ProductProblem& problem, int pairs, int channels, Goal goal,
                std::shared_ptr<const BoundedWeights> bounded = nullptr)
      : Tile(problem, {2 * pairs, channels, 1}, {DType::I8, problem.input == DType::U8 ? -128 : 0}),
        small_(goal == Goal::Size),
        bounded_(std::move(bounded)) {}

  std::string name() const override {
    return fmt::format("mul {}x{}, paired{}", shape().pixels, shape().channels,
                       bounded_ ? fmt::format(", {} deep", depth()) : "");
  }

  bool packsLike(const Tile& other) const override {
    return Tile::packsLike(other) && depth() == static_cast<const PixelPairTile&>(other).depth();
  }

  Tensor storedWeights() const override { return problem().centredWeights(DType::I8); }

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    if (bounded_) return bounded_->pack(stream, first, count, 0);
    packInGroups(stream, problem(), weights, {first, first + count}, 2, count);
  }

  int64_t scratchBytes() const override { return steps() * depth() * shape().pixels * 2; }

  double preparationCycles(int pixels, const Core& core) const override {
    const Work element{.simple = 1.5, .loads = 1, .stores = 0.5, .branches = 0.1};
    const Work run{.simple = 4.0 + pixels, .loads = 1.0 * pixels, .branches = 1};
    return cyclesOf(element * (problem().patch().depth() * pixels), core) +
           cyclesOf(run * problem().patch().runs(), core);
  }

  /// The words that fill a run's last step are left as they are, since their weights are zero.
  Patches prepare(const Patches& patches, Val scratch) const override {
    const Val words = reinterpret(scratch, DType::I32);
    const int64_t stepWords = ceilDiv(std::ssize(patches.pixels), 2) * depth();
    for (size_t pixel = 0; pixel < patches.pixels.size(); pixel += 2) {
      Patches pair = patches;
      pair.pixels = {patches.pixels[pixel]};
      if (pixel + 1 < patches.pixels.size()) pair.pixels.push_back(patches.pixels[pixel + 1]);
      pair.forEachRun({words + pixel / 2 * depth()}, [&](const Vals& starts, const Vals& to) {
        gatherRun(starts, to[0], stepWords);
        return Vals{to[0] + stepsPerRun() * stepWords};
      });
    }
    return {patches.shape, Vals(patches.pixels.size(), words)};
  }

  Sums accumulate(const Block& block, Val& stream) const override {
    const int64_t pixels = std::ssize(block.patches.pixels);
    State state{block.patches.pixels[0], reinterpret(stream, DType::I8)};
    for (int64_t pixel = 0; pixel < pixels; pixel += 2) {
      for (const Val initial : block.initial) {
        state.wholes.push_back(initial + (initial << 16) - steps() * addedToTerms());
        state.uppers.push_back(initial);
      }
    }
    sumSteps(state, block.channels);
    const int64_t bytes = depth() * steps() * block.channels;
    stream = reinterpret(state.weights, DType::U8) + (sectionBytes(stream.builder->target(), bytes) - bytes);
    if (bounded_) addOutliers(state, block, stream);

    Sums sums(pixels);
    for (int64_t i = 0; i < pixels * block.channels; ++i) {
      const int64_t pixel = i / block.channels;
      const int64_t at = pixel / 2 * block.channels + i % block.channels;
      sums[pixel].push_back(pixel % 2 == 1 ? state.uppers[at] : state.wholes[at] - (state.uppers[at] << 16));
    }
    return sums;
  }

 protected:
  struct State {
    Val inputs;
    Val weights;
    /// As [pair of pixels][channel].
    Vals wholes;
    Vals uppers;
  };

  /// Leaves `inputs` anywhere, and `weights` at their end.
  virtual void sumSteps(State& state, int channels) const = 0;
  /// So that a shift rounds them.
  virtual int64_t addedToTerms() const { return halfOfLowerHalf; }

  int64_t steps() const { return problem().patch().runs() * stepsPerRun(); }
  int depth() const { return bounded_ ? bounded_->depth() : 2; }
  int64_t unrolled(int64_t most) const { return small_ ? 1 : most; }

  double cyclesOfSteps(const Work& step, int64_t stepsPerTrip, int64_t words, const Core& core) const {
    const Work trip{.simple = 3, .branches = 1};
    return cyclesOf(step * steps(), core) + cyclesOf(trip * floorDiv(steps(), unrolled(stepsPerTrip)), core) +
           cyclesOf({.simple = 8.0 + 4 * words, .loads = 4}, core);
  }

  double cyclesOfOutliers(int64_t pairs, int channels, const Core& core) const {
    const Work outlier{.simple = 4.0 + 4 * pairs, .multiplies = 1.0 * pairs, .loads = 1.0 * pairs};
    return bounded_ ? bounded_->cyclesOfOutliers(channels, outlier, core) : 0;
  }

 private:
  int64_t stepsPerRun() const { return ceilDiv(problem().patch().length, depth()); }

  void addOutliers(State& state, const Block& block, Val& stream) const {
    const int64_t words = std::ssize(state.wholes);
    const int64_t pairs = words / block.channels;
    std::vector<Vals> channels(block.channels);
    for (int64_t i = 0; i < words; ++i)
      channels[i % block.channels].insert(channels[i % block.channels].end(), {state.wholes[i], state.uppers[i]});
    bounded_->addOutliers(stream, channels, [&](Val position, Val weight, Vals sums) {
      const Val at = block.patches.pixels[0] + (position + (position & -depth()) * (pairs - 1));
      for (int64_t pair = 0; pair < pairs; ++pair) {
        const Val term = load(at + pair * depth()) * weight;
        sums[2 * pair] = sums[2 * pair] + term;
        sums[2 * pair + 1] = sums[2 * pair + 1] + ((term + halfOfLowerHalf) >> 16);
      }
      return sums;
    });
    for (int64_t i = 0; i < words; ++i) {
      state.wholes[i] = channels[i % block.channels][i / block.channels * 2];
      state.uppers[i] = channels[i % block.channels][i / block.channels * 2 + 1];
    }
  }

  void gatherRun(const Vals& starts, Val to, int64_t stepWords) const {
    const auto gather = [&](int64_t count, Vals at) {
      for (int64_t k = 0; k < count; ++k) {
        Val word = emitCast(load(at[0] + k), DType::I32);
        if (starts.size() > 1) word = word + (emitCast(load(at[1] + k), DType::I32) << 16);
        store(at.back() + (k / depth() * stepWords + k % depth()), word);
      }
      for (size_t i = 0; i < starts.size(); ++i) at[i] = at[i] + count;
      at.back() = at.back() + count / depth() * stepWords;
      return at;
    };
    gatherInTrips(starts, to, std::max<int64_t>(2 * unrolled(4), depth()), gather);
  }

  bool small_;
  std::shared_ptr<const BoundedWeights> bounded_;
};

/// In plain operations, for cores with many registers.
class PlainPairTile final : public PixelPairTile {
 public:
  using PixelPairTile::PixelPairTile;

  static int registers(int pairs, int channels, bool isDeep) {
    return isDeep ? 3 * pairs * channels + pairs + 8 : 2 * pairs * channels + 2 * pairs + 8;
  }

  double cycles(int pixels, int channels, const Core& core) const override {
    const int64_t pairs = ceilDiv(pixels, 2);
    const auto words = static_cast<double>(pairs * channels);
    const Work step{
        .simple = (depth() + 3) * words, .multiplies = depth() * words, .loads = 1.0 * depth() * (pairs + channels)};
    return cyclesOfSteps(step, stepsPerTrip(), pairs * channels, core) + cyclesOfOutliers(pairs, channels, core);
  }

 private:
  int64_t stepsPerTrip() const { return depth() == 2 ? 4 : 16 / depth(); }

  static void addTerm(Vals& sums, size_t at, size_t words, Val term) {
    sums[at] = pinned(sums[at] + term);
    sums[words + at] = pinned(sums[words + at] + (term >> 16));
  }

  /// It keeps every term in a register, where a step of two keeps the inputs.
  void addDeepStep(Vals& sums, size_t pairs, int channels, Val inputs, Val weights, Val half) const {
    Vals terms(pairs * channels, half);
    for (int k = 0; k < depth(); ++k) {
      Vals x;
      for (size_t pair = 0; pair < pairs; ++pair) x.push_back(load(inputs + (pair * depth() + k)));
      for (int channel = 0; channel < channels; ++channel) {
        Val weight = emitCast(load(weights + (channel * depth() + k)), DType::I32);
        for (size_t pair = 0, at = channel; pair < pairs; ++pair, at += channels) {
          weight = pinned(weight);
          terms[at] = pinned(terms[at] + x[pair] * weight);
        }
      }
    }
    for (size_t at = 0; at < terms.size(); ++at) addTerm(sums, at, terms.size(), terms[at]);
  }

  void sumSteps(State& state, int channels) const override {
    const size_t words = state.wholes.size();
    const size_t pairs = words / channels;
    const Val half = pinned(like(state.wholes[0], halfOfLowerHalf));
    // The wholes, the uppers, the inputs and the weights.
    const auto advance = [&](int64_t count, Vals now) {
      Val& inputs = now[2 * words];
      Val& weights = now[2 * words + 1];
      for (int64_t step = 0; step < count; ++step, inputs = inputs + depth() * pairs) {
        if (depth() > 2) {
          addDeepStep(now, pairs, channels, inputs, weights, half);
          weights = weights + depth() * channels;
          continue;
        }
        Vals x;
        for (size_t i = 0; i < 2 * pairs; ++i) x.push_back(load(inputs + i));
        for (int channel = 0; channel < channels; ++channel, weights = weights + 2) {
          Vals w{emitCast(load(weights), DType::I32), emitCast(load(weights + 1), DType::I32)};
          for (size_t pair = 0, at = channel; pair < pairs; ++pair, at += channels) {
            // LLVM would start the next pair's products early, and spill for it.
            for (Val& weight : w) weight = pinned(weight);
            addTerm(now, at, words, pinned(x[2 * pair] * w[0] + x[2 * pair + 1] * w[1] + half));
          }
        }
      }
      inputs = pinned(inputs);
      weights = pinned(weights);
      return now;
    };
    const Unrolling plan = unroll(steps(), unrolled(stepsPerTrip()));
    Vals now = state.wholes;
    now.insert(now.end(), state.uppers.begin(), state.uppers.end());
    now.insert(now.end(), {state.inputs, state.weights});
    now = advance(plan.head, now);
    if (plan.trips > 0) {
      const Val end = now.back() + depth() * plan.trips * plan.body * channels;
      now = end.builder->loopWhile(
          now, [&](const Vals& at) { return notEqual(at.back(), end); },
          [&](const Vals& at) { return advance(plan.body, at); });
    }
    std::copy_n(now.begin(), words, state.wholes.begin());
    std::copy_n(now.begin() + std::ssize(state.wholes), words, state.uppers.begin());
    state.weights = now.back();
  }
};

/// One channel on Armv6-M. The carry of the shift does the rounding, and only ADD and MOV reach the high registers.
class Thumb1PairTile final : public PixelPairTile {
 public:
  using PixelPairTile::PixelPairTile;

  double cycles(int pixels, int, const Core& core) const override {
    const auto pairs = static_cast<double>(ceilDiv(pixels, 2));
    const Work step{.simple = 4.5 + 4 * pairs, .multiplies = 2 * pairs, .loads = 0.5 + pairs, .furtherWords = pairs};
    return cyclesOfSteps(step, stepsPerTrip, ceilDiv(pixels, 2), core);
  }

 private:
  /// A conditional branch reaches no further.
  static constexpr int64_t stepsPerTrip = 4;

  int64_t addedToTerms() const override { return 0; }

  void sumSteps(State& state, int) const override {
    using enum Assembly::Kind;
    using Register = Assembly::Register;
    const int64_t body = unrolled(stepsPerTrip);
    const int64_t looped = roundDown(steps(), body);
    Assembly a(*state.inputs.builder);
    const Register inputs = a.holding(state.inputs, Low);
    const std::array x{a.temporary(Low), a.temporary(Low)};
    const std::array w{a.temporary(Low), a.temporary(Low)};
    const std::vector<Register> uppers = a.holdingAll(state.uppers, Low);
    const std::vector<Register> wholes = a.holdingAll(state.wholes, High);
    const Register weights = a.holding(state.weights, High);
    const Register end = a.reading(state.weights + 2 * looped, High);
    // It keeps the next step's weights, which spares a wait for the flash.
    const std::optional<Register> kept = body > 1 && a.hasFree() ? std::optional(a.temporary()) : std::nullopt;

    const auto writeSteps = [&](int64_t count) {
      for (int64_t step = 0; step < count; ++step) {
        if (kept && step % 2 == 1) {
          a("mov {0}, {1}\nasrs {0}, {0}, #16", w[1], *kept);
        } else {
          a("mov {0}, {1}\nldr{2} {0}, [{0}, #{3}]", w[1], weights, kept ? "" : "h", 2 * step);
          if (kept) a("mov {}, {}", *kept, w[1]);
          a("sxth {0}, {0}", w[1]);
        }
        a("sxtb {0}, {1}\nasrs {1}, {1}, #8", w[0], w[1]);
        for (size_t i = 0; i < wholes.size(); ++i) {
          a("ldm {0}!, {{{1}, {2}}}\nmuls {1}, {3}, {1}\nmuls {2}, {4}, {2}", inputs, x[0], x[1], w[0], w[1]);
          a("adds {0}, {0}, {1}\nadd {2}, {0}\nasrs {0}, {0}, #16\nadcs {3}, {0}", x[0], x[1], wholes[i], uppers[i]);
        }
      }
      if (count > 0) a("movs {0}, #{1}\nadd {2}, {0}", x[0], 2 * count, weights);
    };
    if (looped > 0) {
      a("1:");
      writeSteps(body);
      a("cmp {}, {}\nbne 1b", weights, end);
    }
    writeSteps(steps() - looped);
    a.emit();
    state = {a[inputs], a[weights], a[wholes], a[uppers]};
  }
};

/// One channel on Armv7-M.
class Thumb2PairTile final : public PixelPairTile {
 public:
  using PixelPairTile::PixelPairTile;

  static int registers(int pairs) { return 2 * pairs + 8; }

  double cycles(int pixels, int, const Core& core) const override {
    const auto pairs = static_cast<double>(ceilDiv(pixels, 2));
    const Work step{.simple = 2 * pairs, .multiplyAdds = 2 * pairs, .loads = 1 + pairs, .furtherWords = 1 + pairs};
    return cyclesOfSteps(step, stepsPerTrip, ceilDiv(pixels, 2), core);
  }

 private:
  static constexpr int64_t stepsPerTrip = 8;

  void sumSteps(State& state, int) const override {
    using Register = Assembly::Register;
    const Unrolling plan = unroll(steps(), unrolled(stepsPerTrip));
    Assembly a(*state.inputs.builder);
    const Register inputs = a.holding(state.inputs);
    const std::array x{a.temporary(), a.temporary()};
    const Register weights = a.holding(state.weights);
    const std::vector<Register> wholes = a.holdingAll(state.wholes);
    const std::vector<Register> uppers = a.holdingAll(state.uppers);
    const std::array w{a.temporary(), a.temporary()};
    const Register half = a.temporary();
    const Register end = a.temporary();

    const auto writeSteps = [&](int64_t count) {
      for (int64_t step = 0; step < count; ++step) {
        for (int k = 0; k < 2; ++k) a("ldrsb {}, [{}, #{}]", w[k], weights, 2 * step + k);
        for (size_t i = 0; i < wholes.size(); ++i) {
          a("ldm {0}!, {{{1}, {2}}}\nmla {1}, {1}, {3}, {5}\nmla {1}, {2}, {4}, {1}", inputs, x[0], x[1], w[0], w[1],
            half);
          a("add {1}, {0}\nadd {2}, {2}, {0}, asr #16", x[0], wholes[i], uppers[i]);
        }
      }
      if (count > 0) a("adds {}, #{}", weights, 2 * count);
    };
    a("mov {}, #{}", half, halfOfLowerHalf);
    if (plan.trips > 0) {
      a.add(end, weights, 2 * plan.trips * plan.body, x[0]);
      a("1:");
      writeSteps(plan.body);
      a("cmp {}, {}\nbne 1b", weights, end);
    }
    writeSteps(plan.head);
    a.emit();
    state = {a[inputs], a[weights], a[wholes], a[uppers]};
  }
};

/// Only two weights of -128 can make a term of 2^15.
bool termsFitHalves(const ProductProblem& problem) {
  if (problem.centredBounds()->low > -128) return true;
  const std::vector<int64_t> weights = problem.centredWeights(DType::I8).integers();
  const PatchShape patch = problem.patch();
  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    const bool endsStep = i / problem.outputChannels % patch.length % 2 == 1;
    if (endsStep && weights[i] + weights[i - problem.outputChannels] == -256) return false;
  }
  return true;
}

}  // namespace

void addPixelPairTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  if (!lacksSimd(target) || !isByteProduct(problem, DType::I8) || problem.patch().depth() == 0 ||
      problem.pixels() < 2 || !termsFitHalves(problem)) {
    return;
  }
  const int registers = target.registers(DType::I32);
  const int64_t mostPairs = std::min<int64_t>(options.goal == Goal::Size ? 1 : 3, ceilDiv(problem.pixels(), 2));
  std::vector<std::shared_ptr<const BoundedWeights>> depths{nullptr};
  for (int depth = 4; depth <= 16 && !target.has("mclass"); depth *= 2) {
    if (auto bounded = BoundedWeights::of(problem, depth, BoundedWeights::Reach::All, options))
      depths.push_back(std::move(bounded));
  }
  for (int pairs = 1; pairs <= mostPairs; ++pairs) {
    if (!target.has("mclass")) {
      for (const auto& bounded : depths) {
        for (int channels = 1; channels <= problem.groupOutputChannels() &&
                               PlainPairTile::registers(pairs, channels, bounded != nullptr) <= registers;
             ++channels) {
          tiles.push_back(std::make_unique<PlainPairTile>(problem, pairs, channels, options.goal, bounded));
        }
      }
    } else if (!target.has("thumb2")) {
      tiles.push_back(std::make_unique<Thumb1PairTile>(problem, pairs, 1, options.goal));
    } else if (Thumb2PairTile::registers(pairs) <= registers) {
      tiles.push_back(std::make_unique<Thumb2PairTile>(problem, pairs, 1, options.goal));
    }
  }
}

}  // namespace ingot
