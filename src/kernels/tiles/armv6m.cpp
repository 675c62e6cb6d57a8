// The integer tile for the Cortex-M0, M0+ and M23. Only ADD reaches the high registers, MULS overwrites a factor, and
// only an unsigned load takes an immediate offset. So sums may live high, and weights are stored unsigned.
#include <algorithm>

#include "graph/interpreter.h"
#include "kernels/tiles/assembly.h"
#include "kernels/tiles/outer_product.h"

namespace ingot {
namespace {

using Kind = Assembly::Kind;
using Register = Assembly::Register;

/// LDRB reaches 32 bytes, and a conditional branch about this many steps of eight channels.
constexpr int64_t stepsPerTrip = 4;

/// Up to eight channels of one pixel: a load, a multiply and an add for each product. The sum of the inputs, times what
/// was added to the weights, is taken off at the end. Weights lie as [k][channel].
class UnsignedWeightTile : public Tile {
 public:
  UnsignedWeightTile(const ProductProblem& problem, int channels, Goal goal)
      : Tile(problem, {1, channels, 1}, {problem.input}),
        raisedBy_(problem.filter == DType::I8 ? 128 : 0),
        unroll_(goal == Goal::Size ? 1 : stepsPerTrip) {}

  std::string name() const override { return fmt::format("muls 1x{}", shape().channels); }

  double cycles(int, int channels, const Core& core) const override {
    const Work step{.simple = 2.0 + channels, .multiplies = 1.0 * channels, .loads = 1.0 + channels};
    return cyclesOf(step * problem().patch().depth(), core);
  }

  Tensor storedWeights() const override {
    return evaluate(cast(DType::U8, cast(DType::I32, Expr::argument(0, problem().filter)) + raisedBy_),
                    {&*problem().weights, 1});
  }

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    packInGroups(stream, problem(), weights, {first, first + count}, 1, count);
  }

  Sums accumulate(const Block& block, Val& stream) const override {
    Val weights = takeSection(stream, DType::U8, problem().patch().depth() * block.channels);
    Block withInputSum = block;
    withInputSum.initial.push_back(constant(*stream.builder, Scalar::ofInteger(DType::I32, 0)));
    Vals sums = sumRuns(withInputSum, weights,
                        [&](const Vals& starts, const Vals& state) { return sumRun(starts[0], state); })[0];
    const Val excess = sums.back() * (raisedBy_ + problem().filterZero);
    sums.pop_back();
    for (Val& sum : sums) sum = sum - excess;
    return {sums};
  }

 private:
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
    std::vector<Register> held = a.holdingAll(std::span(state).first(channels + 1));

    const auto writeSteps = [&](int64_t count) {
      for (int64_t k = 0; k < count; ++k) {
        a("ldr{} {}, [{}, #{}]", size == 1 ? 'b' : 'h', x, inputs, k * size);
        if (isSignedInteger(problem().input)) a("sxt{0} {1}, {1}", size == 1 ? 'b' : 'h', x);
        a("add {}, {}", held[channels], x);
        for (int64_t c = 0; c < channels; ++c) {
          a("ldrb {0}, [{1}, #{2}]\nmuls {0}, {3}, {0}\nadd {4}, {0}", product, weights, k * channels + c, x, held[c]);
        }
      }
      if (count > 0) a("adds {}, #{}", weights, count * channels);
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
};

}  // namespace

void addArmv6mTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const bool isThumb1 = options.target.has("mclass") && !options.target.has("thumb2");
  if (!isThumb1 || !(isByteProduct(problem, DType::I16) || isWordProduct(problem)) || sizeOf(problem.filter) != 1)
    return;
  for (int channels = 1; channels <= (options.target.has("reserve-r9") ? 7 : 8); ++channels) {
    tiles.push_back(std::make_unique<UnsignedWeightTile>(problem, channels, options.goal));
  }
}

}  // namespace ingot
