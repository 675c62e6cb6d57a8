// The integer tile for one pixel on the Cortex-M3. The upper half of (x0 + 65536 * x1) * (w1 + 65536 * w0) is
// x0 * w0 + x1 * w1, so one multiplication takes two weights, and one load four.
#include "kernels/tiles/assembly.h"
#include "kernels/tiles/tile.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// So that a mask is all it takes to widen them.
constexpr int64_t addedToWeights = 128;

/// A step takes two inputs. The weights lie as [run][step][pair of channels], in words of w1, w1', w0, w0'.
class WeightPairTile final : public Tile {
 public:
  WeightPairTile(const ProductProblem& problem, int channels, Goal goal)
      : Tile(problem, {1, channels, 1}, {DType::I8, problem.offsetToSigned(), 2}),
        mostSteps_(goal == Goal::Size ? 1 : 5) {}

  std::string name() const override { return fmt::format("mls 1x{}", shape().channels); }

  double cycles(int, int channels, const Core& core) const override {
    const Work step{.simple = 3.0 + 2 * channels,
                    .multiplyAdds = 1.0 * channels,
                    .loads = 1.0 + static_cast<double>(ceilDiv(channels, 2)),
                    .furtherWords = 1};
    const double ofRun = cyclesOf(step * steps(), core) +
                         cyclesOf(Work{.simple = 1, .branches = 1} * unroll(steps(), mostSteps_).trips, core) +
                         cyclesOf({.simple = 8, .loads = 4}, core);
    return static_cast<double>(problem().patch().runs()) * ofRun;
  }

  Tensor storedWeights() const override {
    return problem().offsetWeights(DType::U8, addedToWeights - problem().filterZero);
  }

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    const PatchShape patch = problem().patch();
    const Scalar zero = Scalar::ofInteger(DType::U8, addedToWeights);
    for (int64_t step = 0; step < patch.runs() * steps(); ++step) {
      for (int64_t byte = 0; byte < 2 * roundUp(count, 2); ++byte) {
        const int64_t k = step % steps() * 2 + 1 - byte / 2 % 2;
        const int64_t channel = byte / 4 * 2 + byte % 2;
        const int64_t at = (step / steps() * patch.length + k) * problem().outputChannels + first + channel;
        const bool exists = k < patch.length && channel < count;
        exists ? stream.append(weights, at) : stream.append(zero);
      }
    }
  }

  Sums accumulate(const Block& block, Val& stream) const override {
    return sumRuns(block, stream, [&](const Vals& starts, const Vals& state) { return sumRun(starts[0], state); });
  }

 private:
  int64_t steps() const { return ceilDiv(problem().patch().length, 2); }

  /// `state` is the channels' sums, and then the weights.
  Vals sumRun(Val start, const Vals& state) const {
    using Register = Assembly::Register;
    Assembly a(*start.builder);
    const Register inputs = a.holding(start);
    const Register word = a.temporary();
    const Register x = a.temporary();
    const Register term = a.temporary();
    std::vector<Register> held = a.holdingAll(state);
    const Register& weights = held.back();
    const Register mask = a.temporary();
    // Its upper half takes off what was added to the weights, and its lower half keeps x0 * w1 from borrowing.
    const Register minuend = a.temporary();

    a("mov {}, #0x00ff00ff\nmov {}, #0x8000", mask, minuend);
    a.repeat(unroll(steps(), mostSteps_), [&] {
      a("ldrsb {1}, [{0}, #1]\nldrsb {2}, [{0}], #2", inputs, term, x);
      a("add {0}, {0}, {1}, lsl #16\nadd {1}, {0}\nbfi {2}, {1}, #23, #9", x, term, minuend);
      for (size_t channel = 0; channel + 1 < held.size(); ++channel) {
        if (channel % 2 == 0) a("ldr {}, [{}], #4", word, weights);
        a("and {}, {}, {}{}", term, mask, word, channel % 2 == 0 ? "" : ", lsr #8");
        a("mls {0}, {0}, {1}, {2}\nsub {3}, {3}, {0}, asr #16", term, x, minuend, held[channel]);
      }
    });
    a.emit();
    return a[held];
  }

  int64_t mostSteps_;
};

}  // namespace

void addArmv7mTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  if (!target.has("mclass") || !target.has("thumb2") || target.has("dsp") || target.bigEndian ||
      !isByteProduct(problem, DType::I8)) {
    return;
  }
  constexpr int otherRegisters = 8;
  for (int channels = 2; channels + otherRegisters <= target.registers(DType::I32); channels += 2)
    tiles.push_back(std::make_unique<WeightPairTile>(problem, channels, options.goal));
}

}  // namespace ingot
