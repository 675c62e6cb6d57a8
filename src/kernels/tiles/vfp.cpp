// The float tile for a Cortex-M with a scalar float unit. There VFMA takes three cycles, and a VMUL and a VADD one each
// as long as no result is used at once. VLDM loads a register a cycle, where VLDR takes two.
// Int8 weights come through the integer registers, whose loads overlap.
#include <algorithm>

#include "kernels/tiles/assembly.h"
#include "kernels/tiles/tile.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

using Kind = Assembly::Kind;
using Register = Assembly::Register;
using Registers = std::vector<Register>;

constexpr int floatRegisters = 32;
constexpr int productRegisters = 2;
constexpr int byteRegisters = 6;

Registers temporaries(Assembly& a, int64_t count) {
  Registers names;
  while (names.size() < count) names.push_back(a.temporary(Kind::Float));
  return names;
}

void loadMultiple(Assembly& a, const Register& pointer, std::span<const Register> names) {
  names.size() == 1 ? a("vldmia {}!, {{{}}}", pointer, names.front())
                    : a("vldmia {}!, {{{}-{}}}", pointer, names.front(), names.back());
}

/// Holds `depth` inputs of each pixel at once, and one weight of each channel. Weights lie as [k][channel].
class VfpTile : public Tile {
 public:
  VfpTile(const ProductProblem& problem, TileShape shape, int depth, Goal goal)
      : Tile(problem, shape, {DType::F32}), depth_(depth), small_(goal == Goal::Size) {}

  std::string name() const override { return fmt::format("vmul {}x{}", shape().pixels, shape().channels); }

  double cycles(int pixels, int channels, const Core& core) const override {
    const double products = pixels * channels;
    const double loads = (widens() ? ceilDiv(channels, byteRegisters) : 1) + static_cast<double>(pixels) / depth_;
    const Work step{.simple = products + (widens() ? 2 * channels + 1 : 0),
                    .multiplies = products,
                    .loads = loads,
                    .furtherWords = pixels + channels - loads};
    return cyclesOf(step * problem().patch().depth(), core) + 16 + 4 * channels;
  }

  Tensor storedWeights() const override { return *problem().weights; }

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    packInGroups(stream, problem(), weights, {first, first + count}, 1, count);
  }

  Sums accumulate(const Block& block, Val& stream) const override {
    Sums sums = sumRuns(block, stream, [&](const Vals& starts, const Vals& state) { return sumRun(starts, state); });
    stream = afterPadding(stream, problem().patch().depth() * block.channels * sizeOf(problem().filter));
    return sums;
  }

 private:
  struct Operands {
    Registers sums;
    Registers pixels;
    Register stream;
    Registers inputs;
    Registers weights;
    Registers products;
    Registers bytes;
  };

  bool widens() const { return problem().filter == DType::I8; }

  Vals sumRun(const Vals& starts, const Vals& state) const {
    Assembly a(*starts[0].builder);
    Operands r{a.holdingAll(std::span(state).first(state.size() - 1), Kind::Float), a.holdingAll(starts),
               a.holding(state.back())};
    const auto pixels = static_cast<int64_t>(starts.size());
    const auto sums = static_cast<int64_t>(r.sums.size());
    r.inputs = temporaries(a, pixels * depth_);
    r.weights = temporaries(a, sums / pixels);
    r.products = temporaries(a, productRegisters);
    while (widens() && r.bytes.size() < std::min<size_t>(byteRegisters, r.weights.size()))
      r.bytes.push_back(a.temporary());

    const int64_t length = problem().patch().length;
    const int64_t most = small_ ? 1 : std::max<int64_t>((widens() ? 32 : 128) / (sums * depth_), 1);
    // Wide instructions that lie across two words of code are slower after a load.
    if (widens()) a(".p2align 2");
    a.repeat(unroll(length / depth_, most), [&] { writeSteps(a, r, depth_); });
    writeSteps(a, r, static_cast<int>(length % depth_));
    a.emit();
    r.sums.push_back(r.stream);
    return a[r.sums];
  }

  void loadWeights(Assembly& a, const Operands& r) const {
    if (!widens()) return loadMultiple(a, r.stream, r.weights);
    for (size_t first = 0; first < r.weights.size(); first += r.bytes.size()) {
      const size_t count = std::min(r.bytes.size(), r.weights.size() - first);
      for (size_t i = 0; i < count; ++i) a("ldrsb.w {}, [{}, #{}]", r.bytes[i], r.stream, first + i);
      for (size_t i = 0; i < count; ++i) a("vmov {}, {}", r.weights[first + i], r.bytes[i]);
    }
    for (const Register& weight : r.weights) a("vcvt.f32.s32 {0}, {0}", weight);
    a("add.w {0}, {0}, #{1}", r.stream, r.weights.size());
  }

  /// Each product is added while the next is made.
  void writeSteps(Assembly& a, const Operands& r, int count) const {
    if (count == 0) return;
    const size_t channels = r.weights.size();
    for (size_t pixel = 0; pixel < r.pixels.size(); ++pixel) {
      loadMultiple(a, r.pixels[pixel], std::span(r.inputs).subspan(pixel * depth_, count));
    }
    const auto add = [&](size_t i) {
      a("vadd.f32 {0}, {0}, {1}", r.sums[i % r.sums.size()], r.products[i % productRegisters]);
    };
    const size_t products = count * r.sums.size();
    for (size_t i = 0; i < products; ++i) {
      const size_t sum = i % r.sums.size();
      if (sum == 0) loadWeights(a, r);
      a("vmul.f32 {}, {}, {}", r.products[i % productRegisters], r.inputs[sum / channels * depth_ + i / r.sums.size()],
        r.weights[sum % channels]);
      if (i > 0) add(i - 1);
    }
    add(products - 1);
  }

  int depth_;
  bool small_;
};

}  // namespace

void addVfpTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  if (!target.has("mclass") || !target.hasFloatUnit(DType::F32) || target.lanes(DType::F32) > 1) return;
  const bool isPlain = problem.input == DType::F32 && (problem.filter == DType::F32 || problem.filter == DType::I8) &&
                       problem.accumulator == DType::F32 && problem.inputZero == 0 && problem.filterZero == 0;
  if (!isPlain || !problem.weights || problem.patch().length > UINT16_MAX) return;

  for (int pixels = 1; pixels <= std::min<int64_t>(4, problem.pixels()); ++pixels) {
    for (int channels = 1; channels <= (problem.filter == DType::I8 ? 2 * byteRegisters : 8); ++channels) {
      const int depth = std::min((floatRegisters - productRegisters - (pixels + 1) * channels) / pixels, 4);
      if (depth > 0)
        tiles.push_back(std::make_unique<VfpTile>(problem, TileShape{pixels, channels, 1}, depth, options.goal));
    }
  }
}

}  // namespace ingot
