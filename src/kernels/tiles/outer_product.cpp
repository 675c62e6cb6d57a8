#include "kernels/tiles/outer_product.h"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "kernels/conv/optimizer_hints.h"
#include "kernels/scalar/cast.h"
#include "kernels/tiles/expansion.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// Whether so few pixels use each weight that memory sets the pace, and their sums are long.
bool waitsForWeights(const ProductProblem& problem) {
  const PatchShape patch = problem.patch();
  return problem.pixels() <= 4 && !problem.isPrepared && !problem.packsFilter && patch.runs() == 1 &&
         patch.length * sizeOf(problem.filter) >= 512;
}

class OuterProductTile : public Tile {
 public:
  OuterProductTile(const ProductProblem& problem, TileShape shape, MultiplyAdd step, const KernelOptions& options)
      : Tile(problem, shape, step.input),
        step_(std::move(step)),
        inOrder_(options.target.core().inOrder),
        isCramped_(inOrder_ && options.target.registers(DType::I32) <= 8 && step_.lanes == 1),
        small_(options.goal == Goal::Size),
        inStrands_(options.target.core().caches && !small_ && waitsForWeights(problem)) {}

  std::string name() const override { return fmt::format("{} {}x{}", step_.name, shape().pixels, shape().channels); }

  bool multipliesWordPairs() const override { return step_.multipliesWordPairs; }

  Summation summation() const override {
    return inStrands_ && isFloat(problem().accumulator) ? Summation::Strands : Summation::Direct;
  }

  double cycles(int pixels, int channels, const Core& core) const override {
    const auto vectors = static_cast<double>(sumsOfPixel(channels));
    Work step = step_.work * (pixels * vectors);
    step.simple += step_.stored == step_.factor || step_.lanes == 1 ? 0 : vectors / 2;
    // A move to the float unit, a conversion, and the waits for them.
    if (step_.lanes == 1 && isInteger(step_.stored) && isFloat(step_.factor)) step.simple += 4 * vectors;
    step.loads = pixels + vectors;
    step.chain = 1;
    step.onVectors = step_.lanes > 1;
    // With so few registers, each operand also takes a move or a register for its offset.
    if (isCramped_) step.simple += step.loads + pixels * vectors;
    const int64_t runs = problem().patch().runs();
    const double nextRun = runs > 1 && core.inOrder ? cyclesOf({.simple = 3.0 + pixels, .branches = 1}, core) : 0;
    return static_cast<double>(runs) * (static_cast<double>(stepsPerRun()) * cyclesOf(step, core) + nextRun) + 8 +
           2 * vectors;
  }

  bool packsLike(const Tile& other) const override {
    return Tile::packsLike(other) && step_.sumsInputs == static_cast<const OuterProductTile&>(other).step_.sumsInputs;
  }

  Tensor storedWeights() const override {
    if (step_.sumsInputs) return problem().offsetWeights(DType::I8, -storedZero());
    return centresWhenPacking() ? problem().centredWeights(step_.stored) : *problem().weights;
  }

  void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const override {
    packInGroups(stream, problem(), weights, {first, first + count}, step_.depth(), roundUp(count, step_.lanes));
  }

  std::optional<Packing> packing(int count) const override {
    return packingInGroups(problem(), centresWhenPacking() ? step_.stored : problem().filter, -storedZero(), count,
                           step_.depth(), step_.lanes);
  }

  Sums accumulate(const Block& block, Val& stream) const override {
    if (!step_.sumsInputs) return sumProducts(block, stream);
    Block wider = block;
    wider.initial.push_back(like(block.initial[0], 0));
    Sums sums = sumProducts(wider, stream);
    for (Vals& ofPixel : sums) {
      const Val term = ofPixel.back() * (storedZero() - problem().filterZero);
      ofPixel.pop_back();
      for (Val& sum : ofPixel) sum = sum + term;
    }
    return sums;
  }

 private:
  int64_t stepsPerRun() const { return ceilDiv(problem().patch().length, step_.depth()); }
  int64_t sumsOfPixel(int channels) const { return ceilDiv(channels, step_.lanes) + step_.sumsInputs; }

  /// What is taken off the weights when they are packed.
  int64_t storedZero() const {
    if (step_.sumsInputs) return problem().filter == DType::U8 ? 128 : 0;
    return centresWhenPacking() ? problem().filterZero : 0;
  }

  Sums sumProducts(const Block& block, Val& stream) const {
    const Patches& patches = block.patches;
    const int64_t stepElements = roundUp(block.channels, step_.lanes) * step_.depth();
    const int64_t stride = problem().weights ? stepElements : block.unpacked.depthStride;
    const int64_t unroll = unrolling(static_cast<int64_t>(patches.pixels.size() * block.initial.size()));
    Val first = problem().weights
                    ? takeSection(stream, step_.stored, patches.shape.runs() * stepsPerRun() * stepElements)
                    : block.unpacked.first;

    const Val section = first;
    return sumRuns(block, first, [&](const Vals& starts, const Vals& beforeRun) {
      if (walksOnePixel(patches)) return walkRun(starts[0], beforeRun, unroll, stride, block.channels);
      if (inStrands_) return walkStrands(starts, beforeRun, stride, block.channels);
      const auto emitSteps = [&](Val firstStep, int64_t count, Vals sums) {
        const Val weights = sums.back();
        if (block.lookahead) fetchAhead(*block.lookahead, section, stream, weights, count * stride);
        for (int64_t i = 0; i < count; ++i) {
          emitStep(starts, (firstStep + i) * step_.depth(), weights + i * stride, block.channels, sums);
        }
        sums.back() = weights + count * stride;
        return sums;
      };
      CodeBuilder& code = *stream.builder;
      const Vals whole = repeat(code, stepsPerRun() / unroll, beforeRun,
                                [&](Val trip, const Vals& sums) { return emitSteps(trip * unroll, unroll, sums); });
      return emitSteps(indexConstant(code, roundDown(stepsPerRun(), unroll)), stepsPerRun() % unroll, whole);
    });
  }

  bool walksOnePixel(const Patches& patches) const {
    return inOrder_ && step_.lanes == 1 && step_.depth() == 1 && patches.pixels.size() == 1;
  }

  /// With two pointers and no index, which leaves a scalar core enough registers for the sums.
  Vals walkRun(Val start, Vals state, int64_t unroll, int64_t stride, int channels) const {
    CodeBuilder& code = *start.builder;
    const auto advance = [&](int64_t count, Vals now) {
      const Val inputs = now.back();
      now.pop_back();
      for (int64_t i = 0; i < count; ++i)
        emitStep({inputs}, indexConstant(code, i), now.back() + i * stride, channels, now);
      now.back() = pinned(now.back() + count * stride);
      now.push_back(pinned(inputs + count));
      return now;
    };
    state.push_back(start);
    state = repeat(code, stepsPerRun() / unroll, state, [&](Val, const Vals& now) { return advance(unroll, now); });
    if (stepsPerRun() % unroll != 0) state = advance(stepsPerRun() % unroll, state);
    state.pop_back();
    return state;
  }

  /// Takes a step from each part of the run in turn.
  Vals walkStrands(const Vals& starts, const Vals& before, int64_t stride, int channels) const {
    CodeBuilder& code = *starts[0].builder;
    const Val weights = before.back();
    const auto add = [&](Val step, Vals& sums) {
      emitStep(starts, step * step_.depth(), weights + step * stride, channels, sums);
    };
    const int64_t length = stepsPerRun() / strandsOfMemory;
    Vals after = repeat(code, length, before, [&](Val step, Vals sums) {
      for (int64_t strand = 0; strand < strandsOfMemory; ++strand) add(step + strand * length, sums);
      return sums;
    });
    for (int64_t step = length * strandsOfMemory; step < stepsPerRun(); ++step) add(indexConstant(code, step), after);
    return after;
  }

  /// For a trip that reads `elements` at `weights`, within the section from `begin` to `end`.
  static void fetchAhead(const Lookahead& lookahead, Val begin, Val end, Val weights, int64_t elements) {
    constexpr int64_t lineBytes = 64;
    CodeBuilder& code = *weights.builder;
    const auto address = [&](Val pointer) { return code.reinterpret(pointer, {code.target().indexType}); };
    const auto shares = static_cast<int64_t>(std::bit_floor<uint64_t>(lookahead.tiles));
    const Val share = address(end) + min(lookahead.tile, shares - 1) * quotient(address(end) - address(begin), shares);
    const Val ahead = share + quotient(address(weights) - address(begin), shares);
    for (int64_t offset = 0; offset * shares < elements * sizeOf(weights.dtype()); offset += lineBytes) {
      code.prefetch(code.reinterpret(ahead + offset, weights.type));
    }
  }

  /// Weights that stay as narrow as the model has them may not hold their centred values.
  bool centresWhenPacking() const {
    const bool fit = isInteger(step_.stored) && problem().weightsFit(step_.stored);
    return problem().weights &&
           (fit || step_.sumsInputs || step_.stored != problem().filter || problem().filterZero == 0);
  }

  /// The steps in one trip of the innermost loop: a divisor of their number, if there is one.
  int64_t unrolling(int64_t sums) const {
    if (small_) return 1;
    const int64_t most = std::clamp<int64_t>((inOrder_ ? 96 : 24) / sums, 1, 8);
    for (int64_t steps = most; 2 * steps > most; --steps) {
      if (stepsPerRun() % steps == 0) return steps;
    }
    return inOrder_ ? most : 1;
  }

  void emitStep(const Vals& starts, Val k, Val weights, int channels, Vals& sums) const {
    const auto vectors = static_cast<size_t>(sumsOfPixel(channels));
    Vals inputs(starts.size());
    Vals factors(vectors);
    if (step_.sumsInputs)
      factors.back() = constant(*k.builder, Scalar::ofInteger(step_.factor, 1), step_.lanes * step_.depth());
    const auto multiplyAddAt = [&](size_t pixel, size_t vector) {
      if (!factors[vector]) factors[vector] = loadWeights(weights, static_cast<int>(vector) * step_.lanes, channels);
      if (!inputs[pixel]) inputs[pixel] = loadInput(starts[pixel] + k);
      Val& sum = sums[pixel * vectors + vector];
      sum = pinned(addProducts(sum, inputs[pixel], factors[vector]));
    };
    // The fewer of the two stay in registers while the others pass through.
    for (size_t i = 0; i < starts.size() * vectors; ++i) {
      vectors <= starts.size() ? multiplyAddAt(i / vectors, i % vectors)
                               : multiplyAddAt(i % starts.size(), i / starts.size());
    }
  }

  Val loadWeights(Val weights, int first, int channels) const {
    const int lanes = step_.lanes * step_.depth();
    const int present = problem().weights ? lanes : std::min(lanes, channels - first);
    Val loaded = load(weights + first * step_.depth(), present);
    if (present < lanes) {
      // Unused lanes hold zeros, since arithmetic on stray denormals is slow.
      const Val zeros = constant(*weights.builder, Scalar::ofInteger(loaded.dtype(), 0), lanes - present);
      loaded = joinLanes(Vals{loaded, zeros});
    }
    loaded = emitCast(loaded, step_.factor);
    return centresWhenPacking() || problem().filterZero == 0 ? loaded : loaded - problem().filterZero;
  }

  Val loadInput(Val pointer) const {
    if (step_.depth() > 1) {
      const Val group = load(reinterpret(pointer, signedIntegerOfSize(step_.depth() * sizeOf(pointer.dtype()))), 1,
                             sizeOf(pointer.dtype()));
      return reinterpret(splat(group, step_.lanes), pointer.dtype());
    }
    const Val x = emitCast(splat(load(pointer), step_.lanes), problem().accumulator);
    return problem().foldsInputZero() || problem().inputZero == 0 ? x : x - problem().inputZero;
  }

  Val addProducts(Val sums, Val x, Val weights) const {
    if (step_.emit) return step_.emit(sums, x, weights);
    if (isFloat(sums.dtype())) return multiplyAdd(x, weights, sums);
    const Val products = convert(x, sums.dtype()) * convert(weights, sums.dtype());
    for (int k = 0; k < step_.depth(); ++k) sums = sums + takeLanes(products, k, step_.lanes, step_.depth());
    return sums;
  }

  MultiplyAdd step_;
  bool inOrder_;
  bool isCramped_;
  bool small_;
  bool inStrands_;
};

}  // namespace

void addOuterProductTiles(const ProductProblem& problem, MultiplyAdd step, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  if (target.has(expandTilesFeature)) step.emit = {};
  // Integer sums share their registers with the pointers and the counter.
  const bool sharesRegisters = step.lanes == 1 && !target.hasFloatUnit(problem.accumulator);
  const int registers = target.registers(problem.accumulator) - step.temporaries - (sharesRegisters ? 3 : 0);
  const int mostPixels = static_cast<int>(std::min<int64_t>(problem.pixels(), options.goal == Goal::Size ? 2 : 8));
  const auto mostVectors = std::min<int64_t>(ceilDiv(problem.groupOutputChannels(), step.lanes), 8);

  for (int pixels = 1; pixels <= mostPixels; ++pixels) {
    for (int vectors = 1; vectors <= mostVectors; ++vectors) {
      const int sums = vectors + step.sumsInputs;
      if (pixels * vectors > 1 && pixels * sums + std::min(pixels, sums) + 1 + step.sumsInputs > registers) break;
      const TileShape shape{pixels, vectors * step.lanes, step.lanes};
      tiles.push_back(std::make_unique<OuterProductTile>(problem, shape, step, options));
    }
  }
}

void addByteTiles(const ProductProblem& problem, MultiplyAdd step, const KernelOptions& options, Tiles& tiles) {
  step.sumsInputs = !isByteProduct(problem, DType::I8);
  // A last step that is not full would add what follows its run to the sum of the inputs.
  const bool canSumInputs =
      isByteProduct(problem, DType::I16) && sizeOf(problem.filter) == 1 && problem.patch().length % step.depth() == 0;
  if (!step.sumsInputs || canSumInputs) addOuterProductTiles(problem, std::move(step), options, tiles);
}

}  // namespace ingot
