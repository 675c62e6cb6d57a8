// The integer tile for the Cortex-M0, M0+ and M23. Only ADD reaches the high registers, MULS overwrites a factor, and
// only an unsigned load takes an immediate offset. So sums may live high, and weights are stored unsigned.
#include <algorithm>

#include "kernels/tiles/assembly.h"
#include "kernels/tiles/tile.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

using Kind = Assembly::Kind;
using Register = Assembly::Register;

/// LDRB reaches 32 bytes, and a conditional branch about this many steps of eight channels.
constexpr int64_t stepsPerTrip = 4;

/// Up to eight channels of one pixel: a load, a multiply and an add for each product. The sum of the inputs, times what
/// was added to the weights, is taken off at the end. Weights lie as [k][channel].
///
/// Four channels of byte inputs take their weights as a word, and two of them in each multiplication, as the tiles of
/// pixel_pairs.cpp take two pixels.
class UnsignedWeightTile : public Tile {
 public:
  UnsignedWeightTile(const ProductProblem& problem, int channels, const KernelOptions& options)
      : Tile(problem, {1, channels, 1}, {problem.input}),
        raisedBy_(problem.filter == DType::I8 ? 128 : 0),
        unroll_(options.goal == Goal::Size ? 1 : stepsPerTrip),
        hasWords_(sizeOf(problem.input) == 1 && !options.target.bigEndian) {}

  std::string name() const override { return fmt::format("muls 1x{}", shape().channels); }

  double cycles(int, int channels, const Core& core) const override {
    const Work step = takesWords(channels)
                          ? Work{.simple = 11, .multiplies = 2, .loads = 2}
                          : Work{.simple = 2.0 + channels, .multiplies = 1.0 * channels, .loads = 1.0 + channels};
    const Work trip{.simple = 3, .branches = 1};
    const Work run{.simple = 8.0 + 2 * channels, .loads = 4, .branches = 1};
    const PatchShape patch = problem().patch();
    // The flash takes as long to give a byte as a word.
    const int64_t unusedBytes = takesWords(channels) || problem().stagesWeights ? 0 : 3 * channels * patch.depth();
    return cyclesOf(step * patch.depth(), core) + cyclesOf(trip * floorDiv(patch.depth(), unroll_), core) +
           cyclesOf(run * patch.runs(), core) + cyclesToFetch(unusedBytes, core);
  }

  Tensor storedWeights() const override { return problem().offsetWeights(DType::U8, raisedBy_); }

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    packInGroups(stream, problem(), weights, {first, first + count}, 1, count);
  }

  std::optional<Packing> packing(int count) const override {
    return packingInGroups(problem(), DType::U8, raisedBy_, count, 1, 1);
  }

  Sums accumulate(const Block& block, Val& stream) const override {
    Val weights = takeSection(stream, DType::U8, problem().patch().depth() * block.channels);
    Block withInputSum = block;
    withInputSum.initial.push_back(constant(*stream.builder, Scalar::ofInteger(DType::I32, 0)));
    // The first two sums take whole products, which have the last two channels' in their upper halves.
    const int wholes = takesWords(block.channels) ? 2 : 0;
    Vals& initial = withInputSum.initial;
    for (int c = 0; c < wholes; ++c) initial[c] = initial[c] + (initial[c + 2] << 16);
    Vals sums = sumRuns(withInputSum, weights,
                        [&](const Vals& starts, const Vals& state) { return sumRun(starts[0], state); })[0];
    for (int c = 0; c < wholes; ++c) sums[c] = sums[c] - (sums[c + 2] << 16);
    const Val excess = sums.back() * (raisedBy_ + problem().filterZero);
    sums.pop_back();
    for (Val& sum : sums) sum = sum - excess;
    return {sums};
  }

 private:
  bool takesWords(int64_t channels) const { return channels == 4 && hasWords_; }

  /// `state` is the channels' sums, the inputs' sum, and the weights.
  Vals sumRun(Val start, const Vals& state) const {
    const int64_t length = problem().patch().length;
    const auto channels = static_cast<int64_t>(state.size()) - 2;
    const int size = sizeOf(problem().input);
    Assembly a(*start.builder);
    const Register weights = a.holding(state.back(), Kind::Low);
    const Register inputs = a.holding(start, Kind::Low);
    const Register x = a.temporary(Kind::Low);
    const Register product = a.temporary(Kind::Low);
    const bool inWords = takesWords(channels);
    const Register odds = inWords ? a.temporary(Kind::Low) : Register{};
    const Register mask = inWords ? a.reading(like(state[0], 0x00ff00ff), Kind::Low) : Register{};
    std::vector<Register> held;
    for (int64_t c = 0; c <= channels; ++c)
      held.push_back(a.holding(state[c], !inWords ? Kind::Any : c / 2 == 1 ? Kind::Low : Kind::High));

    const auto writeWord = [&] {
      a("ldm {0}!, {{{1}}}\nlsrs {2}, {1}, #8", weights, product, odds);
      for (int c = 0; c < 2; ++c) {
        const Register& term = c == 0 ? product : odds;
        a("ands {0}, {1}\nmuls {0}, {2}, {0}\nadd {3}, {0}", term, mask, x, held[c]);
        isSignedInteger(problem().input) ? a("asrs {0}, {0}, #16\nadcs {1}, {0}", term, held[c + 2])
                                         : a("lsrs {0}, {0}, #16\nadd {1}, {0}", term, held[c + 2]);
      }
    };
    const auto writeSteps = [&](int64_t count) {
      for (int64_t k = 0; k < count; ++k) {
        a("ldr{} {}, [{}, #{}]", size == 1 ? 'b' : 'h', x, inputs, k * size);
        if (isSignedInteger(problem().input)) a("sxt{0} {1}, {1}", size == 1 ? 'b' : 'h', x);
        a("add {}, {}", held[channels], x);
        if (inWords) writeWord();
        for (int64_t c = 0; c < channels && !inWords; ++c) {
          a("ldrb {0}, [{1}, #{2}]\nmuls {0}, {3}, {0}\nadd {4}, {0}", product, weights, k * channels + c, x, held[c]);
        }
      }
      if (count > 0 && !inWords) a("adds {}, #{}", weights, count * channels);
    };
    if (length >= unroll_) {
      const Register end = a.reading(start + (length - length % unroll_));
      a("1:");
      writeSteps(unroll_);
      a("adds {0}, #{1}\ncmp {0}, {2}\nbne 1b", inputs, unroll_ * size, end);
    }
    writeSteps(length % unroll_);
    a.emit();
    held.push_back(weights);
    return a[held];
  }

  int64_t raisedBy_;
  int64_t unroll_;
  bool hasWords_;
};

}  // namespace

void addArmv6mTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const bool isThumb1 = options.target.isThumb1();
  if (!isThumb1 || !(isByteProduct(problem, DType::I16) || isWordProduct(problem, DType::I8)) ||
      sizeOf(problem.filter) != 1)
    return;
  for (int channels = 1; channels <= (options.target.has("reserve-r9") ? 7 : 8); ++channels) {
    tiles.push_back(std::make_unique<UnsignedWeightTile>(problem, channels, options));
  }
}

}  // namespace ingot
