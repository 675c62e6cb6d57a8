#include "kernels/tiles/tile.h"

#include <algorithm>
#include <limits>
#include <typeinfo>

#include "kernels/conv/optimizer_hints.h"
#include "kernels/tiles/expansion.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// Sums `cost` over whole blocks and the shorter one that remains.
double overBlocks(int64_t count, int block, const std::function<double(int)>& cost) {
  const int64_t whole = count / block;
  const int rest = static_cast<int>(count % block);
  return static_cast<double>(whole) * cost(block) + (rest > 0 ? cost(rest) : 0);
}

double totalCost(const Tile& tile, const ProductProblem& problem, const KernelOptions& options) {
  const TileShape& shape = tile.shape();
  // Each shorter block is another copy of the code, which should have to earn its place.
  const int shorterBlocks =
      (problem.pixels() % shape.pixels != 0) + (problem.groupOutputChannels() % shape.channels != 0);
  const Core& core = options.target.core();
  if (core.caches) return tile.cyclesOfPixels(problem.pixels(), core) * (1 + 0.01 * shorterBlocks);
  const int64_t band = Band::isNeeded(problem, tile.input()) ? Band(problem, tile.input()).bytes(1) : 0;
  const auto scratch = static_cast<double>(band + tile.scratchBytes());
  if (scratch > static_cast<double>(options.mostScratchBytes)) return std::numeric_limits<float>::max();
  // To save RAM it may get one row at a time, and this much scratch is as bad as twice the time.
  constexpr double dearScratch = 4 << 10;
  if (options.goal == Goal::Ram) return tile.cyclesOfRows(1, options.target) * (1 + scratch / dearScratch);
  // Otherwise a percent of the layer's memory is worth half a percent of its time, or four on Armv6-M, whose chips
  // have the least.
  const double price = options.target.has("mclass") && !options.target.has("thumb2") ? 4 : 0.5;
  const auto tensors = static_cast<double>(problem.height * problem.width * problem.channels * sizeOf(problem.input) +
                                           problem.pixels() * problem.outputChannels);
  const double growth =
      std::max(scratch - static_cast<double>(options.spareBytes), 0.0) / std::max(tensors, dearScratch);
  return tile.cyclesOfRows(problem.outputHeight, options.target) * (1 + 0.01 * shorterBlocks + growth * price);
}

Tiles tilesFor(const ProductProblem& problem, const KernelOptions& options) {
  Tiles tiles;
  for (const auto add :
       {addX86Tiles, addNeonTiles, addNeonMatrixTiles, addRiscVVectorTiles, addArmDspTiles, addSharedWordTiles})
    add(problem, options, tiles);
  for (const auto inAssembly : {addHeliumTiles, addArmv6mTiles, addArmv7mTiles, addPixelPairTiles, addVfpTiles}) {
    if (!options.target.has(expandTilesFeature)) inAssembly(problem, options, tiles);
  }
  for (const auto add : {addWeightWordTiles, addPortableTiles}) add(problem, options, tiles);
  std::erase_if(tiles, [&](const auto& tile) {
    if ((problem.packsFilter && !tile->packing(1)) || tile->extraFlashBytes() > options.spareFlashBytes) return true;
    // With staged weights, a tile would prepare its patches again for each block.
    if (tile->scratchBytes() > 0) return problem.stagesWeights || problem.isPrepared;
    return problem.isPrepared &&
           (tile->input().dtype != problem.input || problem.patch().length % tile->input().granule != 0);
  });
  return tiles;
}

/// The sum, over the uses, of what packing the weights as `tile` does slows each against its best.
double slowdownOfPacking(const Tile& tile, std::span<const ProductProblem> uses, std::span<const Tiles> tilesOfUses,
                         const KernelOptions& options) {
  double sum = 0;
  for (size_t i = 0; i < uses.size(); ++i) {
    double best = std::numeric_limits<double>::infinity();
    double bestAlike = best;
    for (const auto& other : tilesOfUses[i]) {
      const double cost = totalCost(*other, uses[i], options);
      best = std::min(best, cost);
      if (other->packsLike(tile)) bestAlike = std::min(bestAlike, cost);
    }
    sum += bestAlike / best;
  }
  return sum;
}

}  // namespace

bool Tile::packsLike(const Tile& other) const {
  return typeid(*this) == typeid(other) && input_ == other.input_ && shape_.channels == other.shape_.channels;
}

double Tile::cyclesOfPixels(int64_t pixels, const Core& core) const {
  const int64_t channels = problem_.groupOutputChannels();
  double ofConstants = 0;
  if (!core.caches) {
    const int64_t constants = channels * problem_.finishing.constants;
    ofConstants = cyclesOf(Work{.loads = 1} * (static_cast<double>(constants) / shape_.lanes), core);
    const int64_t bytes = problem_.groupWeightBytes() + extraFlashBytes() / problem_.groups + 4 * constants;
    // The cache also holds the code. What it keeps is fetched once, by the first tile.
    const bool isKept = bytes <= core.flashCacheBytes / 4 * 3;
    if (problem_.weights && !problem_.stagesWeights)
      ofConstants += cyclesToFetch(bytes, core) *
                     (isKept ? std::min(shape_.pixels / static_cast<double>(problem_.pixels()), 1.0) : 1);
  }
  return overBlocks(pixels, shape_.pixels, [&](int count) {
    return ofConstants + preparationCycles(count, core) +
           overBlocks(channels, shape_.channels, [&](int block) { return cycles(count, block, core); });
  });
}

double Tile::cyclesOfRows(int64_t rows, const Target& target) const {
  const bool rowsAdjoin = problem_.outputWidth == 1 ||
                          (problem_.window[0].stride == 1 && problem_.window[1].span() == problem_.window[1].stride);
  const int64_t spans = input_.isBanded && !rowsAdjoin ? rows : 1;
  const double ofGroup =
      static_cast<double>(spans) * cyclesOfPixels(rows / spans * problem_.outputWidth, target.core());
  const double ofBand = Band::isNeeded(problem_, input_) ? Band(problem_, input_).cycles(rows, target) : 0;
  return static_cast<double>(problem_.groups) * ofGroup + ofBand;
}

int64_t Tile::codeBudget(int pixels, int channels, bool sharesLoop, const Core& core) const {
  constexpr double bytesPerCycle = 3;
  constexpr int64_t loopBytes = 112;
  constexpr int64_t shorterBlockBytes = 128;
  const bool isShorter = pixels < shape_.pixels || channels < shape_.channels;
  if (isShorter && sharesLoop) return shorterBlockBytes;
  const Finishing& finishing = problem_.finishing;
  const double epilogue = channels * (pixels * finishing.cyclesPerResult + finishing.constants) * bytesPerCycle;
  const auto others = static_cast<int64_t>(sharesLoop ? 1.6 * epilogue + shorterBlockBytes : epilogue);
  // Where the epilogue leaves no room, the inner loop at least is not to be refetched.
  return std::max(core.codeCacheBytes - loopBytes - others, core.codeCacheBytes / 4);
}

Vals Patches::forEachRun(const Vals& carried, const std::function<Vals(const Vals&, const Vals&)>& body) const {
  CodeBuilder& code = *pixels.front().builder;
  return repeat(code, shape.rows, carried, [&](Val row, const Vals& beforeRow) {
    return repeat(code, shape.columns, beforeRow, [&](Val column, const Vals& beforeRun) {
      const Val offset = shape.rows > 1 ? rowOffset(row) + column * columnStride : column * columnStride;
      Vals starts;
      for (const Val pixel : pixels) starts.push_back(pixel + offset);
      return body(starts, beforeRun);
    });
  });
}

Sums Tile::sumRuns(const Block& block, Val& weights, const std::function<Vals(const Vals&, const Vals&)>& sumRun) {
  Vals state;
  for (size_t pixel = 0; pixel < block.patches.pixels.size(); ++pixel) {
    state.insert(state.end(), block.initial.begin(), block.initial.end());
  }
  state.push_back(weights);
  state = block.patches.forEachRun(state, sumRun);
  weights = state.back();

  Sums sums;
  const auto perPixel = static_cast<ptrdiff_t>(block.initial.size());
  for (auto first = state.begin(); first + 1 != state.end(); first += perPixel)
    sums.emplace_back(first, first + perPixel);
  return sums;
}

void Tile::gatherInTrips(Vals starts, Val to, int64_t perTrip,
                         const std::function<Vals(int64_t, const Vals&)>& gather) const {
  const int64_t length = problem_.patch().length;
  starts.push_back(to);
  const Vals rest = repeat(*to.builder, length / perTrip, starts, [&](Val, const Vals& here) {
    Vals next = gather(perTrip, here);
    for (Val& pointer : next) pointer = length >= 2 * perTrip ? pinned(pointer) : pointer;
    return next;
  });
  gather(length % perTrip, rest);
}

void packInGroups(StreamWriter& stream, const ProductProblem& problem, const Tensor& weights, Range channels,
                  int groupDepth, int64_t paddedChannels) {
  const PatchShape patch = problem.patch();
  for (int64_t run = 0; run < patch.runs(); ++run) {
    for (int64_t k = 0; k < patch.length; k += groupDepth) {
      const int64_t row = (run * patch.length + k) * problem.outputChannels;
      if (groupDepth == 1) {
        stream.append(weights, row + channels.begin, channels.size(), paddedChannels);
        continue;
      }
      const int64_t present = std::min<int64_t>(groupDepth, patch.length - k);
      for (int64_t channel = channels.begin; channel < channels.end; ++channel) {
        for (int64_t i = 0; i < present; ++i) stream.append(weights, row + i * problem.outputChannels + channel);
        stream.appendZeros(weights.dtype(), groupDepth - present);
      }
      stream.appendZeros(weights.dtype(), (paddedChannels - channels.size()) * groupDepth);
    }
  }
}

Tile::Packing packingInGroups(const ProductProblem& problem, DType dtype, int64_t offset, int count, int groupDepth,
                              int lanes) {
  const int64_t ofGroup = roundUp(count, lanes) * groupDepth;
  return {
      .dtype = dtype,
      .offset = offset,
      .elements = ceilDiv(problem.patch().length, groupDepth) * ofGroup,
      .place = [=](int64_t k, int channel) { return k / groupDepth * ofGroup + channel * groupDepth + k % groupDepth; },
      .period = groupDepth};
}

bool lacksSimd(const Target& target) {
  return target.core().inOrder && target.lanes(DType::I32) == 1 && !target.has("dsp") &&
         target.indexType == DType::I32 && !target.bigEndian;
}

std::unique_ptr<Tile> chooseTile(const ProductProblem& problem, const KernelOptions& options) {
  std::vector<Tiles> tilesOfUses;
  for (const ProductProblem& use : problem.uses) tilesOfUses.push_back(tilesFor(use, options));
  Tiles tiles = tilesFor(problem, options);
  if (tiles.empty()) return nullptr;
  if (!tilesOfUses.empty()) {
    const Tile& common = **std::ranges::min_element(tilesOfUses.front(), {}, [&](const auto& tile) {
      return slowdownOfPacking(*tile, problem.uses, tilesOfUses, options);
    });
    const auto packsOtherwise = [&](const auto& tile) { return !tile->packsLike(common); };
    // A use stands for all nodes with its input's shape, and another of those may lack the packing.
    if (!std::ranges::all_of(tiles, packsOtherwise)) std::erase_if(tiles, packsOtherwise);
  }
  return std::move(
      *std::ranges::min_element(tiles, {}, [&](const auto& tile) { return totalCost(*tile, problem, options); }));
}

}  // namespace ingot
