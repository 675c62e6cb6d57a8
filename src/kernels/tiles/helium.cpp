// The integer tile for Helium, on the Cortex-M55 and M85. VMLADAVA adds the dot product of two vectors to an even
// general register, so vectors run along the patch, and four channels' sums are gathered into one for the epilogue.
#include <algorithm>

#include "kernels/tiles/assembly.h"
#include "kernels/tiles/machine_builder.h"
#include "kernels/tiles/tile.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

using Kind = Assembly::Kind;
using Register = Assembly::Register;

constexpr int vectorBytes = 16;
constexpr int blockChannels = 4;
/// The reach of a load's offset, and of one subtraction.
constexpr int64_t offsetBytes = 128;
constexpr int64_t rewindBytes = 4095;

/// Bytes that would take nine bits without their zero point stay bytes, of the input's type. What they then lack is the
/// same for all, and so is multiplied with the sum of the inputs.
bool keepsZeroPoint(const ProductProblem& problem) {
  return isByteProduct(problem, DType::I16) && !problem.weightsFit(DType::I8) &&
         problem.centredBounds()->high - problem.centredBounds()->low < 256;
}

TileInput inputFor(const ProductProblem& problem) {
  if (keepsZeroPoint(problem)) return {problem.input, 0, vectorBytes};
  if (!isByteProduct(problem, DType::I8)) return {DType::I16, 0, vectorBytes / 2};
  return {DType::I8, problem.offsetToSigned(), vectorBytes};
}

/// Four channels of up to three pixels. Six sums fit the even registers, so several pixels take two passes over their
/// patches: channels 0 and 2, then 1 and 3, which is how one VMOV fills two lanes. A patch of several runs is first
/// copied into one. Weights lie as [pass][step][channel][vector].
class HeliumTile : public Tile {
 public:
  HeliumTile(const ProductProblem& problem, int pixels, Goal goal)
      : Tile(problem, {pixels, blockChannels, blockChannels}, inputFor(problem)),
        stored_(problem.weightsFit(DType::I8) ? DType::I8 : input().dtype),
        excess_(keepsZeroPoint(problem) ? problem.centredBounds()->low - boundsOf(stored_)->low : 0),
        small_(goal == Goal::Size) {}

  std::string name() const override { return fmt::format("vmladava {}x{}", shape().pixels, blockChannels); }
  bool packsLike(const Tile& other) const override {
    return Tile::packsLike(other) && passes() == static_cast<const HeliumTile&>(other).passes();
  }

  double cycles(int pixels, int, const Core& core) const override {
    const Work step{.multiplyAdds = 1.0 * blockChannels * pixels,
                    .loads = 1.0 * (passes() * pixels + blockChannels),
                    .onVectors = true};
    const double again = problem().stagesWeights ? preparationCycles(pixels, core) : 0;
    return cyclesOf(step * steps(), core) + 8 + 4 * pixels + again;
  }
  double preparationCycles(int pixels, const Core& core) const override {
    const Work copy{.loads = 1, .stores = 1, .onVectors = true};
    const Work sum{.simple = 1, .multiplyAdds = 1, .loads = 1, .onVectors = true};
    return cyclesOf(copy * (pixels * ceilDiv(patchBytes(), vectorBytes)), core) +
           (excess_ == 0 ? 0 : cyclesOf(sum * (pixels * steps()), core));
  }
  int64_t scratchBytes() const override { return shape().pixels * patchBytes(); }

  Tensor storedWeights() const override {
    return excess_ == 0 ? problem().centredWeights(stored_) : problem().offsetWeights(stored_, storedOffset());
  }

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    const int64_t depth = problem().patch().depth();
    for (int pass = 0; pass < passes(); ++pass) {
      for (int64_t start = 0; start < depth; start += input().granule) {
        for (int channel = pass; channel < blockChannels; channel += passes()) {
          const int64_t present = channel < count ? std::min<int64_t>(input().granule, depth - start) : 0;
          for (int64_t k = start; k < start + present; ++k) {
            stream.append(weights, k * problem().outputChannels + first + channel);
          }
          stream.appendZeros(stored_, input().granule - present);
        }
      }
    }
  }

  std::optional<Packing> packing(int) const override {
    const int64_t granule = input().granule;
    const auto place = [granule, this](int64_t k, int channel) {
      return ((channel % passes() * steps() + k / granule) * passChannels() + channel / passes()) * granule +
             k % granule;
    };
    return Packing{stored_, storedOffset(), blockChannels * steps() * granule, 0, place, granule, granule};
  }

  Patches prepare(const Patches& patches, Val scratch) const override {
    Patches prepared = patchBytes() == 0 ? patches : joinRuns(patches, scratch);
    if (excess_ == 0) return prepared;
    for (const Val sum : sumInputs(prepared.pixels)) prepared.addends.push_back(sum * excess_);
    return prepared;
  }

  Sums accumulate(const Block& block, Val& stream) const override {
    const Vals& pixels = block.patches.pixels;
    Assembly a(*stream.builder);
    Registers r{.weights = a.holding(stream, Kind::Odd)};
    for (const Val pixel : pixels) {
      r.pixels.push_back(a.reading(pixel, Kind::Odd));
      r.results.push_back(a.result(block.initial[0].type, Kind::Vector));
    }
    while (r.sums.size() < pixels.size() * passChannels()) r.sums.push_back(a.temporary(Kind::Even));
    while (r.vectors.size() < 3) r.vectors.push_back(a.temporary(Kind::Vector));
    if (!usesOffsets()) r.counter = a.temporary(Kind::Link);
    loadWeights(a, r, 0);
    for (int pass = 0; pass < passes(); ++pass) writePass(a, r, pass);
    a.emit();

    stream = a[r.weights];
    Sums sums;
    for (const Val products : a[r.results]) sums.push_back({products + block.initial[0]});
    for (size_t i = 0; i < block.patches.addends.size(); ++i) sums[i][0] = sums[i][0] + block.patches.addends[i];
    return sums;
  }

 private:
  struct Registers {
    Register weights;
    Register counter;
    std::vector<Register> pixels;
    std::vector<Register> results;
    std::vector<Register> sums;
    std::vector<Register> vectors;
  };

  int64_t storedOffset() const { return -problem().filterZero - excess_; }
  int passes() const { return shape().pixels == 1 ? 1 : 2; }
  int passChannels() const { return blockChannels / passes(); }
  int64_t steps() const { return ceilDiv(problem().patch().depth(), input().granule); }
  bool usesOffsets() const { return steps() * vectorBytes <= (small_ ? 2 * vectorBytes : offsetBytes); }
  /// In scratch, with room for the last run's excess.
  int64_t patchBytes() const {
    if (problem().patch().runs() == 1) return 0;
    return (steps() + (problem().patch().length % input().granule == 0 ? 0 : 1)) * vectorBytes;
  }

  void writePass(Assembly& a, const Registers& r, int pass) const {
    // The first step starts the sums, and the very last one has no next weights to load.
    const int64_t last = steps() - 1;
    const int64_t between = std::max<int64_t>(last - 1, 0);
    const Unrolling plan = usesOffsets() ? Unrolling{between} : unroll(between, small_ ? 1 : 4);
    const bool isLastPass = pass + 1 == passes();
    for (int64_t step = 0; step <= plan.head; ++step) writeStep(a, r, step, isLastPass && step == last);
    if (plan.trips > 0) {
      a("movw {0}, #{1}\ndls {0}, {0}\n1:", r.counter, plan.trips);
      for (int64_t step = 1; step <= plan.body; ++step) writeStep(a, r, step, false);
      a("le {}, 1b", r.counter);
    }
    if (last > 0) writeStep(a, r, last, isLastPass);
    for (size_t pixel = 0; pixel < r.pixels.size(); ++pixel) {
      for (int64_t left = usesOffsets() ? 0 : steps() * vectorBytes; left > 0; left -= rewindBytes) {
        a("subw {0}, {0}, #{1}", r.pixels[pixel], std::min(left, rewindBytes));
      }
      const auto sums = r.sums.begin() + static_cast<ptrdiff_t>(pixel) * passChannels();
      const int pairs = passChannels() / 2;
      for (int i = 0; i < pairs; ++i) {
        a("vmov {0}[{1}], {0}[{2}], {3}, {4}", r.results[pixel], pass + i + 2, pass + i, sums[i], sums[i + pairs]);
      }
    }
  }

  void loadWeights(Assembly& a, const Registers& r, int channel) const {
    const bool widens = sizeOf(stored_) < sizeOf(input().dtype);
    a("vldrb.{} {}, [{}], #{}", widens ? "s16" : "u8", r.vectors[channel % 2], r.weights,
      input().granule * sizeOf(stored_));
  }

  /// The core overlaps a load with a multiply, but not with another load. So a step finds its first weights loaded,
  /// and loads the next step's before its own last multiply.
  void writeStep(Assembly& a, const Registers& r, int64_t step, bool isLast) const {
    const Register& x = r.vectors[2];
    for (size_t pixel = 0; pixel < r.pixels.size(); ++pixel) {
      usesOffsets() ? a("vldrb.u8 {}, [{}, #{}]", x, r.pixels[pixel], step * vectorBytes)
                    : a("vldrb.u8 {}, [{}], #{}", x, r.pixels[pixel], vectorBytes);
      for (int channel = 0; channel < passChannels(); ++channel) {
        if (pixel == 0 && channel > 0) loadWeights(a, r, channel);
        if (pixel + 1 == r.pixels.size() && channel + 1 == passChannels() && !isLast) loadWeights(a, r, 0);
        a("vmladav{}.{}{} {}, {}, {}", step == 0 ? "" : "a", isSignedInteger(input().dtype) ? 's' : 'u',
          8 * sizeOf(input().dtype), r.sums[pixel * passChannels() + channel], x, r.vectors[channel % 2]);
      }
    }
  }

  Patches joinRuns(const Patches& patches, Val scratch) const {
    const int64_t runBytes = patches.shape.length * sizeOf(input().dtype);
    // Whole vectors are copied, and each run overwrites what the one before copied in excess.
    patches.forEachRun({scratch}, [&](const Vals& starts, const Vals& to) {
      forEachBlock(*scratch.builder, ceilDiv(runBytes, vectorBytes), small_ ? 1 : 4, [&](Val first, int64_t count) {
        for (size_t pixel = 0; pixel < starts.size(); ++pixel) {
          for (int64_t i = 0; i < count; ++i) {
            const Val offset = (first + i) * vectorBytes;
            store(to[0] + pixel * patchBytes() + offset,
                  load(reinterpret(starts[pixel], DType::U8) + offset, vectorBytes));
          }
        }
      });
      return Vals{to[0] + runBytes};
    });
    Patches joined{{1, 1, patches.shape.depth()}};
    for (size_t pixel = 0; pixel < patches.pixels.size(); ++pixel)
      joined.pixels.push_back(scratch + pixel * patchBytes());
    return joined;
  }

  /// Of the bytes in each pixel's one run.
  Vals sumInputs(const Vals& pixels) const {
    CodeBuilder& code = *pixels.front().builder;
    const Val zero = constant(code, Scalar::ofInteger(DType::I32, 0));
    const auto addVectors = [&](Vals sums, Val step, int64_t present) {
      std::vector<Scalar> mask(vectorBytes, Scalar::ofInteger(input().dtype, 0));
      std::fill_n(mask.begin(), present, Scalar::ofInteger(input().dtype, -1));
      for (size_t i = 0; i < pixels.size(); ++i) {
        const Val x = load(reinterpret(pixels[i], input().dtype) + step * vectorBytes, vectorBytes);
        sums[i] = sums[i] + intrinsic("llvm.arm.mve.addv", zero.type,
                                      {x & code.constant(mask), like(zero, input().dtype == DType::U8 ? 1 : 0)});
      }
      return sums;
    };
    const int64_t depth = problem().patch().depth();
    const Vals sums = repeat(code, depth / vectorBytes, Vals(pixels.size(), zero),
                             [&](Val step, const Vals& before) { return addVectors(before, step, vectorBytes); });
    if (depth % vectorBytes == 0) return sums;
    return addVectors(sums, indexConstant(code, depth / vectorBytes), depth % vectorBytes);
  }

  DType stored_;
  /// What each stored weight lacks of its centred value.
  int64_t excess_;
  bool small_;
};

}  // namespace

void addHeliumTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  constexpr int64_t deepestPatch = 1 << 16;
  const bool isNarrow = isByteProduct(problem, DType::I16) || isWordProduct(problem, DType::I8);
  const int64_t depth = problem.patch().depth();
  if (!options.target.has("mve") || options.target.bigEndian || !isNarrow || depth == 0 || depth > deepestPatch) return;
  for (int pixels = 1; pixels <= std::min<int64_t>(3, problem.pixels()); ++pixels) {
    tiles.push_back(std::make_unique<HeliumTile>(problem, pixels, options.goal));
  }
}

}  // namespace ingot
