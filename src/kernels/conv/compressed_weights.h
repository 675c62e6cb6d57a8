#pragma once

#include <functional>
#include <optional>

#include "kernels/tiles/tile.h"

namespace ingot {

/// Packed weights that stay small in a microcontroller's flash: 4-bit values two to a byte, or a sparse filter's
/// non-zero values with a bit for each position. A slab of a few channel blocks is expanded to scratch at a time, once
/// for all pixels.
class CompressedWeights {
 public:
  static bool suit(const ProductProblem& problem, const Target& target);

  /// Adds the compressed data to the kernel's inputs.
  CompressedWeights(const ProductProblem& problem, const Tile& tile, Kernel& kernel, const KernelOptions& options);

  int64_t scratchBytes() const;
  /// Of one whole block, in a slab.
  int64_t blockBytes() const { return blockBytes_; }

  /// Generates `body` for each slab, with its first block and its number of channels, once it lies at `scratch`.
  void forEachSlab(const KernelArguments& arguments, Val scratch, const std::function<void(Val, int64_t)>& body) const;

 private:
  /// What a slab of that many bytes is padded to.
  int64_t padded(int64_t bytes) const;
  void addNibbles(std::span<const std::byte> slabs, Kernel& kernel);
  void addNonZeros(std::span<const std::byte> slabs, Kernel& kernel);
  /// `cursors` point into the compressed data, and are moved past the slab.
  Vals expandNibbles(const Vals& cursors, Val to, int64_t bytes) const;
  Vals expandNonZeros(const Vals& cursors, Val to, int64_t bytes) const;

  int64_t channels_;
  int64_t blockChannels_;
  bool usesNibbles_;
  Goal goal_;
  /// How the tile stores a weight of 0; its type is as wide as a weight.
  Scalar zero_;
  int64_t blockBytes_ = 0;
  int64_t blocksPerSlab_ = 1;
  int64_t lastSlabBytes_ = 0;
  std::vector<size_t> inputs_;
};

}  // namespace ingot
