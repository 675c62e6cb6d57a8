// The tile of AArch64's i8mm extension. SMMLA multiplies eight bytes of two pixels with those of two channels.
#include <algorithm>

#include <fmt/core.h>

#include "kernels/conv/optimizer_hints.h"
#include "kernels/lanes.h"
#include "kernels/tiles/machine_builder.h"
#include "kernels/tiles/tile.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

class MatrixTile final : public Tile {
 public:
  static constexpr int depth = 8;
  static constexpr int lanes = 4;

  MatrixTile(const ProductProblem& problem, int pixels, int channels)
      : Tile(problem, {pixels, channels, lanes}, {DType::I8, problem.offsetToSigned(), depth}) {}

  std::string name() const override { return fmt::format("smmla {}x{}", shape().pixels, shape().channels); }

  double cycles(int pixels, int channels, const Core& core) const override {
    const auto rows = static_cast<double>(ceilDiv(pixels, 2));
    const double columns = static_cast<double>(roundUp(channels, lanes)) / 2;
    // Joining two pixels takes a turn of the vector unit.
    const Work step{.multiplyAdds = rows * (columns + 1), .loads = pixels + columns, .chain = 1, .onVectors = true};
    return static_cast<double>(problem().patch().runs() * stepsPerRun()) * cyclesOf(step, core) + 8 +
           (1 + rows) * columns;
  }

  Tensor storedWeights() const override { return problem().centredWeights(DType::I8); }

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    packInGroups(stream, problem(), weights, {first, first + count}, depth, roundUp(count, lanes));
  }

  std::optional<Packing> packing(int count) const override {
    return packingInGroups(problem(), DType::I8, -problem().filterZero, count, depth, lanes);
  }

  /// A register holds the sums of two channels for one pixel, and then for the next.
  Sums accumulate(const Block& block, Val& stream) const override {
    const Patches& patches = block.patches;
    const size_t columns = 2 * block.initial.size();
    const auto ofStep = static_cast<int64_t>(columns) * 2 * depth;
    Vals state;
    for (size_t i = 0; i < (patches.pixels.size() + 1) / 2 * columns; ++i) {
      const auto firstChannel = static_cast<int>(i % 2 * 2);
      state.push_back(pickLanes(resized(block.initial[i % columns / 2], lanes), lanes,
                                [=](int lane) { return firstChannel + lane % 2; }));
    }
    state.push_back(takeSection(stream, DType::I8, patches.shape.runs() * stepsPerRun() * ofStep));

    state = patches.forEachRun(state, [&](const Vals& starts, const Vals& beforeRun) {
      return repeat(*stream.builder, stepsPerRun(), beforeRun, [&](Val step, Vals now) {
        addProducts(starts, step * depth, columns, now);
        now.back() = now.back() + ofStep;
        return now;
      });
    });

    Sums sums(patches.pixels.size());
    for (size_t pixel = 0; pixel < sums.size(); ++pixel) {
      const auto firstLane = static_cast<int>(pixel % 2 * 2);
      for (size_t column = 0; column < columns; column += 2) {
        const Val both = joinLanes(std::span(state).subspan(pixel / 2 * columns + column, 2));
        sums[pixel].push_back(pickLanes(both, lanes, [=](int lane) { return firstLane + lane / 2 * 4 + lane % 2; }));
      }
    }
    return sums;
  }

 private:
  int64_t stepsPerRun() const { return ceilDiv(problem().patch().length, depth); }

  /// The last of `state` points to the step's weights.
  static void addProducts(const Vals& starts, Val k, size_t columns, Vals& state) {
    Vals rows;
    for (size_t pixel = 0; pixel < starts.size(); pixel += 2) {
      const Val next = starts[std::min(pixel + 1, starts.size() - 1)];
      rows.push_back(joinLanes(Vals{load(starts[pixel] + k, depth), load(next + k, depth)}));
    }
    for (size_t column = 0; column < columns; ++column) {
      const Val weights = load(state.back() + column * 2 * depth, 2 * depth);
      for (size_t row = 0; row < rows.size(); ++row) {
        Val& sum = state[row * columns + column];
        sum = pinned(intrinsic("llvm.aarch64.neon.smmla", sum.type, {sum, rows[row], weights}));
      }
    }
  }
};

}  // namespace

void addNeonMatrixTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  const bool hasInstruction = target.architecture == Architecture::AArch64 && target.has("neon") && target.has("i8mm");
  if (!hasInstruction || target.bigEndian || !isByteProduct(problem, DType::I8)) return;
  const int64_t mostPixels = std::min<int64_t>(problem.pixels(), options.goal == Goal::Size ? 2 : 8);
  const int64_t mostChannels = roundUp(problem.groupOutputChannels(), MatrixTile::lanes);
  for (int pixels = 2; pixels <= mostPixels; pixels += 2) {
    for (int channels = MatrixTile::lanes; channels <= mostChannels; channels += MatrixTile::lanes) {
      // The sums, each pair of pixels, and two registers for the weights in turn.
      if (pixels / 2 * (channels / 2 + 1) + 2 > target.registers(DType::I32)) break;
      tiles.push_back(std::make_unique<MatrixTile>(problem, pixels, channels));
    }
  }
}

}  // namespace ingot
