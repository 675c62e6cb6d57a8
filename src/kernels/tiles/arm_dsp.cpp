// Integer tiles for the DSP extension of the Cortex-M4, M7 and M33. SMLAD adds two 16-bit products, and SXTB16 widens
// bytes 0 and 2 of a word, or with a rotation bytes 1 and 3. Weights stay 8 bits wide in flash.
#include <algorithm>
#include <array>

#include "kernels/tiles/assembly.h"
#include "kernels/tiles/machine_builder.h"
#include "kernels/tiles/outer_product.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

using Register = Assembly::Register;

/// Two channels of up to four pixels. The patches are widened once, and interleaved so that one pointer reads them:
/// for each pair of inputs, 13 instructions do 16 multiply-adds.
class PairTile : public Tile {
 public:
  PairTile(const ProductProblem& problem, int pixels, Goal goal)
      : Tile(problem, {pixels, 2, 1}, {problem.input}), small_(goal == Goal::Size) {}

  std::string name() const override { return fmt::format("smlad {}x2", shape().pixels); }

  double cycles(int pixels, int, const Core& core) const override {
    const Work step{.simple = 2,
                    .multiplyAdds = 2.0 * pixels,
                    .loads = 1.0 + (pixels + 1) / 2,
                    .furtherWords = static_cast<double>(pixels / 2)};
    return cyclesOf(step * steps(), core) + 24;
  }
  double preparationCycles(int pixels, const Core& core) const override {
    return cyclesOf(Work{.simple = 1, .loads = 0.5, .stores = 1} * (steps() * pixels), core) + 10;
  }
  int64_t scratchBytes() const override { return steps() * shape().pixels * 4; }

  Tensor storedWeights() const override { return problem().centredWeights(DType::I8); }

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    const PatchShape patch = problem().patch();
    for (int64_t run = 0; run < patch.runs(); ++run) {
      for (int64_t step = 0; step < stepsPerRun(); ++step) {
        for (const int64_t k : pairAt(step)) {
          const int64_t row = (run * patch.length + std::min(k, patch.length - 1)) * problem().outputChannels;
          stream.append(weights, row + first, k < patch.length ? count : 0, 2);
        }
      }
    }
  }

  Patches prepare(const Patches& patches, Val scratch) const override {
    CodeBuilder& code = *scratch.builder;
    const Val words = reinterpret(scratch, DType::I32);
    const auto pixels = static_cast<int64_t>(patches.pixels.size());
    const int64_t quads = patches.shape.length / 4;
    patches.forEachRun({words}, [&](const Vals& starts, const Vals& to) {
      forEachBlock(code, quads, small_ ? 1 : 4, [&](Val first, int64_t count) {
        for (int64_t i = 0; i < count; ++i) widenQuad(starts, (first + i) * 4, to[0] + (first + i) * (2 * pixels));
      });
      for (int64_t step = 2 * quads; step < stepsPerRun(); ++step) widenPair(starts, 2 * step, to[0] + step * pixels);
      return Vals{to[0] + stepsPerRun() * pixels};
    });
    return {patches.shape, Vals(pixels, words)};
  }

  Sums accumulate(const Block& block, Val& stream) const override {
    const size_t pixels = block.patches.pixels.size();
    Assembly a;
    Registers r{.inputs = a.holding(block.patches.pixels[0]), .weights = a.holding(stream)};
    r.sums.push_back({a.holding(block.initial.front()), a.holding(block.initial.back())});
    while (r.sums.size() < pixels) r.sums.push_back({a.result(), a.result()});
    r.w = {a.temporary(), a.temporary()};
    r.x = {a.temporary(), a.temporary()};

    const Unrolling plan = unroll(steps(), small_ ? 2 : 18);
    for (int64_t step = 0; step < plan.head; ++step) writeStep(a, r, step == 0);
    for (size_t pixel = 1; pixel < pixels && plan.head == 0; ++pixel) {
      for (const int c : {0, 1}) a("mov {}, {}", r.sums[pixel][c], r.sums[0][c]);
    }
    const int stackBytes = plan.trips > 0 ? writeLoop(a, r, plan) : 0;
    a.emit(*stream.builder, stackBytes);

    stream = a[r.weights];
    Sums sums;
    for (const auto& pair : r.sums) sums.push_back({a[pair[0]], a[pair[1]]});
    return sums;
  }

 private:
  struct Registers {
    Register inputs;
    Register weights;
    std::vector<std::array<Register, 2>> sums;
    std::array<Register, 2> w;
    std::array<Register, 2> x;
  };

  int64_t stepsPerRun() const { return ceilDiv(problem().patch().length, 2); }
  int64_t steps() const { return problem().patch().runs() * stepsPerRun(); }

  /// The positions in a run of the two inputs that a step multiplies.
  std::array<int64_t, 2> pairAt(int64_t step) const {
    const bool inQuad = sizeOf(problem().input) == 1 && step / 2 < problem().patch().length / 4;
    const int64_t first = inQuad ? step / 2 * 4 + step % 2 : 2 * step;
    return {first, first + (inQuad ? 2 : 1)};
  }

  /// Two steps' worth of each pixel.
  void widenQuad(const Vals& starts, Val k, Val to) const {
    const int size = sizeOf(problem().input);
    const char* widen = problem().input == DType::I8 ? "llvm.arm.sxtb16" : "llvm.arm.uxtb16";
    Vals words(2 * starts.size());
    for (size_t pixel = 0; pixel < starts.size(); ++pixel) {
      const Val source = reinterpret(starts[pixel] + k, DType::I32);
      const Val word = load(source, 1, size);
      const Val rotated = intrinsic("llvm.fshr", word.type, {word, word, ValOrNumber(8).beside(word)});
      words[pixel] = size == 1 ? intrinsic(widen, word.type, {word}) : word;
      words[starts.size() + pixel] = size == 1 ? intrinsic(widen, word.type, {rotated}) : load(source + 1, 1, size);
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

  /// The first step adds to the first pixel's sums, which hold the bias, and so reaches that pixel last.
  static void writeStep(Assembly& a, const Registers& r, bool isFirst) {
    const int pixels = static_cast<int>(r.sums.size());
    a("ldr {}, [{}], #4", r.w[1], r.weights);
    a("sxtb16 {}, {}", r.w[0], r.w[1]);
    a("sxtb16 {0}, {0}, ror #8", r.w[1]);
    for (int first = (pixels - 1) / 2 * 2; first >= 0; first -= 2) {
      const std::string address =
          first > 0 ? fmt::format("[{}, #{}]", r.inputs, 4 * first) : fmt::format("[{}], #{}", r.inputs, 4 * pixels);
      first + 1 < pixels ? a("ldrd {}, {}, {}", r.x[0], r.x[1], address) : a("ldr {}, {}", r.x[0], address);
      for (int pixel = std::min(first + 1, pixels - 1); pixel >= first; --pixel) {
        for (const int c : {0, 1}) {
          a("smlad {}, {}, {}, {}", r.sums[pixel][c], r.x[pixel - first], r.w[c], r.sums[isFirst ? 0 : pixel][c]);
        }
      }
    }
  }

  /// Gives the bytes that it pushes: with no register left for a counter, the loop's end waits on the stack.
  static int writeLoop(Assembly& a, const Registers& r, const Unrolling& plan) {
    const bool hasCounter = a.hasFree();
    const Register counter = hasCounter ? a.temporary() : r.x[0];
    a("movw {}, #{}", counter, hasCounter ? plan.trips : plan.trips * plan.body * 4);
    if (!hasCounter) a("add {0}, {1}\npush {{{0}}}", counter, r.weights);
    a("1:");
    for (int64_t step = 0; step < plan.body; ++step) writeStep(a, r, false);
    hasCounter ? a("subs {}, #1\nbne 1b", counter)
               : a("ldr {0}, [sp]\ncmp {0}, {1}\nbne 1b\nadd sp, #4", counter, r.weights);
    return hasCounter ? 0 : 4;
  }

  bool small_;
};

/// Up to six channels of one pixel, straight from the input. Weights lie as [run][quad][channel][4].
class VectorTile : public Tile {
 public:
  VectorTile(const ProductProblem& problem, int channels, Goal goal)
      : Tile(problem, {1, channels, 1}, {problem.input, 0, 4}), small_(goal == Goal::Size) {}

  std::string name() const override { return fmt::format("smlad 1x{}", shape().channels); }

  double cycles(int, int channels, const Core& core) const override {
    const Work quad{.simple = 2.0 + 2 * channels,
                    .multiplyAdds = 2.0 * channels,
                    .loads = 1.0 + (channels + 1) / 2,
                    .furtherWords = static_cast<double>(channels / 2)};
    return problem().patch().runs() * (cyclesOf(quad * quads(), core) + 8) + 14;
  }

  Tensor storedWeights() const override { return problem().centredWeights(DType::I8); }

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    packInGroups(stream, problem(), weights, {first, first + count}, 4, count);
  }

  Sums accumulate(const Block& block, Val& stream) const override {
    return sumRuns(block, stream, [&](const Vals& starts, const Vals& state) { return sumRun(starts[0], state); });
  }

 private:
  int64_t quads() const { return ceilDiv(problem().patch().length, 4); }

  /// `state` is the sums, then the stream.
  Vals sumRun(Val start, const Vals& state) const {
    Assembly a;
    const std::vector<Register> held = a.holdingAll(state);
    const Register inputs = a.holding(start);
    const std::array<Register, 5> temporaries{a.temporary(), a.temporary(), a.temporary(), a.temporary(),
                                              a.temporary()};

    a.repeat(unroll(quads(), small_ ? 1 : 8), [&] { writeQuad(a, held, inputs, temporaries); });
    a.emit(*start.builder);
    return a[held];
  }

  void writeQuad(Assembly& a, const std::vector<Register>& held, const Register& inputs,
                 const std::array<Register, 5>& temporaries) const {
    const auto& [even, odd, wide, w0, w1] = temporaries;
    const char* widen = problem().input == DType::I8 ? "sxtb16" : "uxtb16";
    a("ldr {}, [{}], #4", odd, inputs);
    a("{0} {1}, {2}\n{0} {2}, {2}, ror #8", widen, even, odd);
    const size_t channels = held.size() - 1;
    for (size_t c = 0; c < channels; ++c) {
      if (c % 2 == 0) {
        c + 1 < channels ? a("ldrd {}, {}, [{}], #8", w0, w1, held.back()) : a("ldr {}, [{}], #4", w0, held.back());
      }
      a("sxtb16 {0}, {1}\nsmlad {2}, {3}, {0}, {2}", wide, c % 2 == 0 ? w0 : w1, held[c], even);
      a("sxtb16 {0}, {1}, ror #8\nsmlad {2}, {3}, {0}, {2}", wide, c % 2 == 0 ? w0 : w1, held[c], odd);
    }
  }

  bool small_;
};

}  // namespace

void addArmDspTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  const bool hasSmlad =
      target.has("mclass") && target.has("dsp") && target.allowsUnalignedAccess() && !target.bigEndian;
  if (!hasSmlad || problem.accumulator != DType::I32 || problem.patch().depth() == 0 || !problem.weightsFit(DType::I8))
    return;
  const bool isBytes = isByteProduct(problem, DType::I8);

  constexpr int64_t deepestPreparedPatch = 4096;
  if ((isBytes || problem.input == DType::I16) && problem.patch().depth() <= deepestPreparedPatch) {
    for (int pixels = 1; pixels <= std::min<int64_t>(4, problem.pixels()); ++pixels) {
      tiles.push_back(std::make_unique<PairTile>(problem, pixels, options.goal));
    }
  }
  if (isBytes && problem.patch().length <= UINT16_MAX) {
    for (int channels = 1; channels <= 6; ++channels) {
      tiles.push_back(std::make_unique<VectorTile>(problem, channels, options.goal));
    }
  }
}

}  // namespace ingot
