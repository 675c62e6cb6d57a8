#pragma once

#include <functional>
#include <memory>

#include "kernels/tiles/tile.h"

namespace ingot {

/// Where the tiles of a tiled kernel find their weights. As it stands, that is the kernel's stream, after each block's
/// biases. Other kinds keep them compressed or apart, or take them from a tensor that is computed at run time.
class WeightSource {
 public:
  /// A block of channels, in one image of a call.
  struct Block {
    const KernelArguments& arguments;
    /// What `matrixOf` gave for the image.
    const Operand& matrix;
    /// This source's own.
    Val scratch;
    Val firstChannel;
    /// Counted from the slab's first.
    Val channelInSlab;
    int channels = 0;
  };

  virtual ~WeightSource() = default;

  /// Adds what it reads to the kernel's inputs.
  virtual void addInputs(Kernel& /*kernel*/, const KernelOptions& /*options*/) {}
  virtual bool isTheStream() const { return true; }
  /// Of constant weights, only once the inputs are added.
  virtual int64_t scratchBytes() const { return 0; }
  /// Of fetching every block once.
  virtual double cycles(const Target& /*target*/) const { return 0; }

  /// Generates `body` for each slab of a group's channels, with its first block and its number of channels.
  virtual void forEachSlab(const KernelArguments& arguments, int64_t channels,
                           const std::function<void(Val, int64_t)>& body) const;
  /// A filter that is computed at run time, as [depth, channels].
  virtual Operand matrixOf(const KernelArguments& /*arguments*/, const Vals& /*image*/) const { return {}; }
  /// Before the tiles of a block that is staged. `biases` are the stream's.
  virtual void fetch(const Block& /*block*/, Val /*biases*/) const {}
  virtual Val biasesOf(const Block& /*block*/, Val inStream) const { return inStream; }
  /// As the tile packs them; null if they lie in the stream, or are not packed.
  virtual Val weightsOf(const Block& /*block*/) const { return {}; }
  virtual UnpackedFilter unpackedOf(const Block& /*block*/) const { return {}; }
};

/// The problem and the tile must outlive it.
std::unique_ptr<WeightSource> makeWeightSource(const Node& node, const ProductProblem& problem, const Tile& tile,
                                               const KernelOptions& options);

}  // namespace ingot
