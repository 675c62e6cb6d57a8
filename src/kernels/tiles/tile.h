// The target interface of convolutions and matrix products.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/conv/band.h"
#include "kernels/conv/epilogue.h"
#include "kernels/conv/problem.h"
#include "kernels/conv/weight_stream.h"
#include "target/cost_model.h"

namespace ingot {

/// A core fetches from memory half as fast again if it reads this many distant places in turn, rather than one.
inline constexpr int64_t strandsOfMemory = 4;

/// The patches of a few output pixels. Run (r, c) of pixel p starts at pixels[p] + rowOffset(r) + c * columnStride.
struct Patches {
  PatchShape shape;
  Vals pixels;
  std::function<Val(Val)> rowOffset;
  int64_t columnStride = 0;
  /// For a banded input: from one pixel to the next, and from one row of a patch to the next.
  int64_t pixelStride = 0;
  int64_t rowStride = 0;
  /// Of the start of every run, in bytes.
  int alignment = 1;
  /// What `prepare` has found to belong to all of a pixel's sums, if anything.
  Vals addends;

  /// Generates `body` for the start of each run, in every pixel.
  Vals forEachRun(const Vals& carried, const std::function<Vals(const Vals& starts, const Vals&)>& body) const;
};

/// The filter's columns for a block of channels, when it is computed at run time and so cannot be packed.
struct UnpackedFilter {
  Val first;
  int64_t depthStride = 0;
};

/// The same weights serve several tiles in turn. Meanwhile each fetches its share of those that follow in the stream,
/// which would otherwise stall the first tile to read them.
struct Lookahead {
  Val tile;
  int64_t tiles = 1;
};

struct TileShape {
  /// The most that one tile computes.
  int pixels = 1;
  int channels = 1;
  /// The channels in one of its sums. It computes a multiple of this.
  int lanes = 1;
};

/// Sums the products of a few pixels' patches with a few channels' weights, in registers:
///
///   sums[p][c] = initial[c] + sum over k of patch[p][k] * (weights[k][c] - filterZero)
///
/// Where the problem folds the input's zero point, it is in `initial` already. A tile is made for one problem.
class Tile {
 public:
  Tile(const ProductProblem& problem, TileShape shape, TileInput input)
      : problem_(problem), shape_(shape), input_(input) {}
  virtual ~Tile() = default;

  const TileShape& shape() const { return shape_; }
  const TileInput& input() const { return input_; }
  /// For people, such as "fma 6x16": the instruction, then the pixels and the channels.
  virtual std::string name() const = 0;
  /// Whether it lays out the same weights as `other` does. By default, that depends on the input and the channels.
  virtual bool packsLike(const Tile& other) const;
  virtual bool multipliesWordPairs() const { return false; }
  virtual Summation summation() const { return Summation::Direct; }

  /// Of `accumulate` and of `prepare`, without waits for the weights.
  virtual double cycles(int pixels, int channels, const Core& core) const = 0;
  virtual double preparationCycles(int /*pixels*/, const Core& /*core*/) const { return 0; }
  /// Of all of a group's channels at some neighbouring pixels. Without caches, each tile waits for the weights.
  double cyclesOfPixels(int64_t pixels, const Core& core) const;
  /// Of all groups in whole rows, with their band.
  double cyclesOfRows(int64_t rows, const Target& target) const;

  /// The weights in the form that `pack` takes them.
  virtual Tensor storedWeights() const = 0;
  /// What `pack` writes beyond the weights' own bytes, for the sake of speed.
  virtual int64_t extraFlashBytes() const { return 0; }
  /// Appends those of channels [first, first + count) to the stream.
  virtual void pack(StreamWriter& stream, const Tensor& weights, int64_t first, int count) const = 0;

  /// What `pack` does to a block of a matrix product's weights, so that generated code can do the same.
  struct Packing {
    DType dtype;
    /// Added to each of the filter's values.
    int64_t offset = 0;
    int64_t elements = 0;
    /// The value of those that stand for no weight.
    int64_t padding = 0;
    std::function<int64_t(int64_t k, int channel)> place;
    /// Along the depth, the places of each whole period lie as the first's do, and groups of `adjoining` side by side.
    int64_t period = 1;
    int64_t adjoining = 1;
  };
  /// Nothing if it does more than that.
  virtual std::optional<Packing> packing(int /*count*/) const { return std::nullopt; }

  /// A tile with scratch rearranges the patches there, once for all channels.
  virtual int64_t scratchBytes() const { return 0; }
  virtual Patches prepare(const Patches& patches, Val /*scratch*/) const { return patches; }

  struct Block {
    const Patches& patches;
    int channels;
    /// One for each sum of a pixel.
    Vals initial;
    UnpackedFilter unpacked;
    std::optional<Lookahead> lookahead;
    /// The loop around it also has a shorter block, so that the two share the code cache.
    bool sharesLoop = false;
  };
  /// Moves `stream` past what `pack` wrote, to the end of its section.
  virtual Sums accumulate(const Block& block, Val& stream) const = 0;

 protected:
  const ProductProblem& problem() const { return problem_; }

  /// The code that `accumulate` may take, so that the loop around it and the epilogue stay in the code cache.
  int64_t codeBudget(int pixels, int channels, bool sharesLoop, const Core& core) const;

  /// Generates `sumRun` for each run. It maps the sums, pixel by pixel, and then `weights` to their next values.
  static Sums sumRuns(const Block& block, Val& weights,
                      const std::function<Vals(const Vals& starts, const Vals& state)>& sumRun);

  /// A `prepare` that makes words of two pixels at a time. A pair's words begin `pixelWords` further on for each pixel
  /// before it, and those of its runs lie `runWords` apart. Each run is a loop over `perTrip` elements, and then the
  /// rest. `gather` takes their count, and maps a pointer to each pixel's, and then one to the words, to the next.
  Patches gatherInPairs(const Patches& patches, Val scratch, int64_t pixelWords, int64_t runWords, int64_t perTrip,
                        const std::function<Vals(int64_t, const Vals&)>& gather) const;

 private:
  const ProductProblem& problem_;
  TileShape shape_;
  TileInput input_;
};

/// Appends weights as [run][group][channel][groupDepth], with zeros up to whole groups and `paddedChannels`.
void packInGroups(StreamWriter& stream, const ProductProblem& problem, const Tensor& weights, Range channels,
                  int groupDepth, int64_t paddedChannels);

/// What that does to `count` channels of a matrix product, of which the tile pads each `lanes`.
Tile::Packing packingInGroups(const ProductProblem& problem, DType dtype, int64_t offset, int count, int groupDepth,
                              int lanes);

/// Whether it is a little-endian 32-bit core that runs in order, with no instructions for parts of a word.
bool lacksSimd(const Target& target);

using Tiles = std::vector<std::unique_ptr<Tile>>;

// One for each instruction set: adds the tiles that suit the problem and the target, if any.
void addPortableTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles);
void addX86Tiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles);
void addNeonTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles);
void addNeonMatrixTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles);
void addRiscVVectorTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles);
void addArmDspTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles);
void addArmv6mTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles);
void addArmv7mTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles);
void addPixelPairTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles);
void addSharedWordTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles);
void addWeightWordTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles);
void addHeliumTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles);
void addVfpTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles);

}  // namespace ingot
