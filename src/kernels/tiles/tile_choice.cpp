#include "kernels/tiles/tile_choice.h"

#include <algorithm>
#include <limits>

#include "kernels/tiles/expansion.h"

namespace ingot {
namespace {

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
  const double price = options.target.isThumb1() ? 4 : 0.5;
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
