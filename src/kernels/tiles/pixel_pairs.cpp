// Integer tiles for a Cortex-M without SIMD, on which one multiplication serves two pixels. A word holds a + 65536 * b,
// and the products of two such words with their weights still fit its halves. Of each such term, one sum takes the
// whole, and wraps, and another takes the upper half, rounded. That is b's sum, and what the first has beyond it is
// a's.
#include <algorithm>
#include <array>

#include "kernels/scalar/cast.h"
#include "kernels/tiles/assembly.h"
#include "kernels/tiles/bounded_weights.h"
#include "kernels/tiles/tile.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// A step takes two elements of each patch. Scratch holds the patches as
/// [step][pair of pixels][element], and a tile has one channel.
class PixelPairTile : public Tile {
 public:
  PixelPairTile(const ProductProblem& problem, int pairs, Goal goal)
      : Tile(problem, {2 * pairs, 1, 1}, {DType::I8, problem.offsetToSigned()}), small_(goal == Goal::Size) {}

  std::string name() const override { return fmt::format("mul {}x1, paired", shape().pixels); }

  Tensor storedWeights() const override { return problem().centredWeights(DType::I8); }

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    packInGroups(stream, problem(), weights, {first, first + count}, stepDepth, count);
  }

  int64_t scratchBytes() const override { return steps() * stepDepth * shape().pixels * 2; }

  double preparationCycles(int pixels, const Core& core) const override {
    const Work element{.simple = 1.5, .loads = 1, .stores = 0.5, .branches = 0.1};
    const Work run{.simple = 4.0 + pixels, .loads = 1.0 * pixels, .branches = 1};
    return cyclesOf(element * (problem().patch().depth() * pixels), core) +
           cyclesOf(run * problem().patch().runs(), core);
  }

  /// The words that fill a run's last step are left as they are, since their weights are zero.
  Patches prepare(const Patches& patches, Val scratch) const override {
    const int64_t stepWords = ceilDiv(std::ssize(patches.pixels), 2) * stepDepth;
    const auto gather = [&](int64_t count, Vals at) {
      const size_t pixels = at.size() - 1;
      for (int64_t k = 0; k < count; ++k) {
        Val word = emitCast(load(at[0] + k), DType::I32);
        if (pixels > 1) word = word + (emitCast(load(at[1] + k), DType::I32) << 16);
        store(at.back() + (k / stepDepth * stepWords + k % stepDepth), word);
      }
      for (size_t i = 0; i < pixels; ++i) at[i] = at[i] + count;
      at.back() = at.back() + count / stepDepth * stepWords;
      return at;
    };
    return gatherInPairs(patches, scratch, stepDepth / 2, stepsPerRun() * stepWords, stepDepth * unrolled(4), gather);
  }

  Sums accumulate(const Block& block, Val& stream) const override {
    const int64_t pixels = std::ssize(block.patches.pixels);
    State state{block.patches.pixels[0], reinterpret(stream, DType::I8)};
    const Val initial = block.initial[0];
    for (int64_t pixel = 0; pixel < pixels; pixel += 2) {
      state.wholes.push_back(initial + (initial << 16) - steps() * addedToTerms());
      state.uppers.push_back(initial);
    }
    sumSteps(state);
    stream = afterPadding(reinterpret(state.weights, DType::U8), stepDepth * steps());

    Sums sums;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const Val upper = state.uppers[pixel / 2];
      sums.push_back({pixel % 2 == 1 ? upper : state.wholes[pixel / 2] - (upper << 16)});
    }
    return sums;
  }

 protected:
  struct State {
    Val inputs;
    Val weights;
    /// For each pair of pixels.
    Vals wholes;
    Vals uppers;
  };

  /// Leaves `inputs` anywhere, and `weights` at their end.
  virtual void sumSteps(State& state) const = 0;
  /// So that a shift rounds them.
  virtual int64_t addedToTerms() const { return halfOfLowerHalf; }

  int64_t steps() const { return problem().patch().runs() * stepsPerRun(); }
  int64_t unrolled(int64_t most) const { return small_ ? 1 : most; }

  double cyclesOfSteps(const Work& step, int64_t stepsPerTrip, int64_t words, const Core& core) const {
    const Work trip{.simple = 3, .branches = 1};
    return cyclesOf(step * steps(), core) + cyclesOf(trip * floorDiv(steps(), unrolled(stepsPerTrip)), core) +
           cyclesOf({.simple = 8.0 + 4 * words, .loads = 4}, core);
  }

 private:
  static constexpr int stepDepth = 2;

  int64_t stepsPerRun() const { return ceilDiv(problem().patch().length, stepDepth); }

  bool small_;
};

/// On Armv6-M. The carry of the shift does the rounding, and only ADD and MOV reach the high registers.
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

  void sumSteps(State& state) const override {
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

/// On Armv7-M.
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

  void sumSteps(State& state) const override {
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
  if (problem.isSealed) return false;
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
  if (!lacksSimd(target) || !target.has("mclass") || !isByteProduct(problem, DType::I8) ||
      problem.patch().depth() == 0 || problem.pixels() < 2 || !termsFitHalves(problem)) {
    return;
  }
  const int registers = target.registers(DType::I32);
  const int64_t mostPairs = std::min<int64_t>(options.goal == Goal::Size ? 1 : 3, ceilDiv(problem.pixels(), 2));
  for (int pairs = 1; pairs <= mostPairs; ++pairs) {
    if (!target.has("thumb2")) {
      tiles.push_back(std::make_unique<Thumb1PairTile>(problem, pairs, options.goal));
    } else if (Thumb2PairTile::registers(pairs) <= registers) {
      tiles.push_back(std::make_unique<Thumb2PairTile>(problem, pairs, options.goal));
    }
  }
}

}  // namespace ingot
