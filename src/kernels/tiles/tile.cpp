#include "kernels/tiles/tile.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

namespace ingot {
namespace {

/// Sums `cost` over whole blocks and the shorter one that remains.
double overBlocks(int64_t count, int block, const std::function<double(int)>& cost) {
  const int64_t whole = count / block;
  const int rest = static_cast<int>(count % block);
  return static_cast<double>(whole) * cost(block) + (rest > 0 ? cost(rest) : 0);
}

double totalCost(const Tile& tile, const ProductProblem& problem) {
  const TileShape& shape = tile.shape();
  const int64_t channels = problem.groupOutputChannels();
  const double cycles = overBlocks(problem.pixels(), shape.pixels, [&](int pixels) {
    return tile.preparationCost(pixels) +
           overBlocks(channels, shape.channels, [&](int count) { return tile.cost(pixels, count); });
  });
  // Each shorter block is another copy of the code, which should have to earn its place.
  const int shorterBlocks = (problem.pixels() % shape.pixels != 0) + (channels % shape.channels != 0);
  return cycles * (1 + 0.01 * shorterBlocks);
}

Tiles tilesFor(const ProductProblem& problem, const KernelOptions& options) {
  Tiles tiles;
  for (const auto add :
       {addX86Tiles, addNeonTiles, addHeliumTiles, addArmDspTiles, addArmv6mTiles, addVfpTiles, addPortableTiles})
    add(problem, options, tiles);
  return tiles;
}

/// Of the packings that every use has a tile for, the one with the least sum of slowdowns against each use's best.
std::optional<std::string> commonPacking(std::span<const ProductProblem> uses, const KernelOptions& options) {
  std::map<std::string, std::vector<double>> slowdowns;
  for (const ProductProblem& use : uses) {
    std::map<std::string, double> costs;
    double best = std::numeric_limits<double>::infinity();
    for (const auto& tile : tilesFor(use, options)) {
      const double cost = totalCost(*tile, use);
      double& least = costs.try_emplace(tile->packing(), cost).first->second;
      least = std::min(least, cost);
      best = std::min(best, cost);
    }
    for (const auto& [packing, cost] : costs) slowdowns[packing].push_back(cost / best);
  }
  std::erase_if(slowdowns, [&](const auto& packing) { return packing.second.size() < uses.size(); });
  if (slowdowns.empty()) return std::nullopt;
  const auto sum = [](const auto& packing) {
    return std::accumulate(packing.second.begin(), packing.second.end(), 0.0);
  };
  return std::ranges::min_element(slowdowns, {}, sum)->first;
}

}  // namespace

std::string Tile::packing() const {
  const std::string whole = name();
  return whole.substr(0, whole.find(' ') + 1) + std::to_string(shape_.channels);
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
  Tiles tiles = tilesFor(problem, options);
  if (const std::optional<std::string> packing = commonPacking(problem.uses, options)) {
    std::erase_if(tiles, [&](const auto& tile) { return tile->packing() != *packing; });
    // A use stands for all nodes with its input's shape, and another of those may lack the packing.
    if (tiles.empty()) tiles = tilesFor(problem, options);
  }
  return std::move(*std::ranges::min_element(tiles, {}, [&](const auto& tile) { return totalCost(*tile, problem); }));
}

}  // namespace ingot
