#include "kernels/tiles/tile.h"

#include <algorithm>
#include <limits>
#include <typeinfo>

namespace ingot {
namespace {

/// Sums `cost` over whole blocks and the shorter one that remains.
double overBlocks(int64_t count, int block, const std::function<double(int)>& cost) {
  const int64_t whole = count / block;
  const int rest = static_cast<int>(count % block);
  return static_cast<double>(whole) * cost(block) + (rest > 0 ? cost(rest) : 0);
}

double totalCost(const Tile& tile, const ProductProblem& problem, const Core& core) {
  const TileShape& shape = tile.shape();
  const int64_t channels = problem.groupOutputChannels();
  // Each shorter block is another copy of the code, which should have to earn its place.
  const int shorterBlocks = (problem.pixels() % shape.pixels != 0) + (channels % shape.channels != 0);
  return tile.cyclesOfPixels(problem.pixels(), core) * (1 + 0.01 * shorterBlocks);
}

Tiles tilesFor(const ProductProblem& problem, const KernelOptions& options) {
  Tiles tiles;
  for (const auto add :
       {addX86Tiles, addNeonTiles, addHeliumTiles, addArmDspTiles, addArmv6mTiles, addVfpTiles, addPortableTiles})
    add(problem, options, tiles);
  return tiles;
}

/// The sum, over the uses, of what packing the weights as `tile` does slows each against its best.
double slowdownOfPacking(const Tile& tile, std::span<const ProductProblem> uses, std::span<const Tiles> tilesOfUses,
                         const Core& core) {
  double sum = 0;
  for (size_t i = 0; i < uses.size(); ++i) {
    double best = std::numeric_limits<double>::infinity();
    double bestAlike = best;
    for (const auto& other : tilesOfUses[i]) {
      const double cost = totalCost(*other, uses[i], core);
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
  const double waits = core.caches || !problem_.weights ? 0 : cyclesToFetch(problem_.groupWeightBytes(), core);
  return overBlocks(pixels, shape_.pixels, [&](int count) {
    return waits + preparationCycles(count, core) +
           overBlocks(channels, shape_.channels, [&](int block) { return cycles(count, block, core); });
  });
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

std::unique_ptr<Tile> chooseTile(const ProductProblem& problem, const KernelOptions& options) {
  const Core& core = options.target.core();
  std::vector<Tiles> tilesOfUses;
  for (const ProductProblem& use : problem.uses) tilesOfUses.push_back(tilesFor(use, options));
  Tiles tiles = tilesFor(problem, options);
  if (!tilesOfUses.empty()) {
    const Tile& common = **std::ranges::min_element(tilesOfUses.front(), {}, [&](const auto& tile) {
      return slowdownOfPacking(*tile, problem.uses, tilesOfUses, core);
    });
    const auto packsOtherwise = [&](const auto& tile) { return !tile->packsLike(common); };
    // A use stands for all nodes with its input's shape, and another of those may lack the packing.
    if (!std::ranges::all_of(tiles, packsOtherwise)) std::erase_if(tiles, packsOtherwise);
  }
  return std::move(
      *std::ranges::min_element(tiles, {}, [&](const auto& tile) { return totalCost(*tile, problem, core); }));
}

}  // namespace ingot
