#include "kernels/conv/weight_source.h"

#include <algorithm>

#include "kernels/conv/compressed_weights.h"
#include "kernels/conv/filter_packer.h"
#include "kernels/loops/copy.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

class OutsideStream : public WeightSource {
 public:
  OutsideStream(const ProductProblem& problem, const Tile& tile) : problem_(problem), tile_(tile) {}

  bool isTheStream() const final { return false; }

 protected:
  const ProductProblem& problem() const { return problem_; }
  const Tile& tile() const { return tile_; }

 private:
  const ProductProblem& problem_;
  const Tile& tile_;
};

class ExpandedWeights final : public OutsideStream {
 public:
  using OutsideStream::OutsideStream;

  void addInputs(Kernel& kernel, const KernelOptions& options) override {
    compressed_.emplace(problem(), tile(), kernel, options);
  }
  int64_t scratchBytes() const override { return compressed_ ? compressed_->scratchBytes() : 0; }

  void forEachSlab(const KernelArguments& arguments, int64_t /*channels*/,
                   const std::function<void(Val, int64_t)>& body) const override {
    compressed_->forEachSlab(arguments, arguments.scratch, body);
  }
  Val weightsOf(const Block& block) const override {
    return block.scratch + quotient(block.channelInSlab, tile().shape().channels) * compressed_->blockBytes();
  }

 private:
  std::optional<CompressedWeights> compressed_;
};

/// The weights alone, in blocks of one size, so that products with other constants can read the same.
class SharedWeights final : public OutsideStream {
 public:
  SharedWeights(const ProductProblem& problem, const Tile& tile, Goal goal)
      : OutsideStream(problem, tile), goal_(goal) {}

  void addInputs(Kernel& kernel, const KernelOptions& options) override {
    const Tensor weights = tile().storedWeights();
    const int64_t channels = problem().outputChannels;
    const int64_t step = tile().shape().channels;
    StreamWriter stream(options.target);
    for (int64_t first = 0; first < channels; first += step) {
      tile().pack(stream, weights, first, static_cast<int>(std::min(step, channels - first)));
      stream.endSection();
      if (first == 0) blockBytes_ = stream.size();
    }
    stream.appendZeros(DType::U8, roundUp(stream.size(), blockBytes_) - stream.size());
    input_ = kernel.addInput(std::move(stream).finish());
  }
  int64_t scratchBytes() const override { return problem().stagesWeights ? blockBytes_ : 0; }

  void fetch(const Block& block, Val /*biases*/) const override {
    emitCopy(reinterpret(block.scratch, DType::U32), reinterpret(stored(block), DType::U32),
             {{blockBytes_ / 4, {1, 1}}}, goal_);
  }
  Val weightsOf(const Block& block) const override { return problem().stagesWeights ? block.scratch : stored(block); }

 private:
  Val stored(const Block& block) const {
    return block.arguments.inputs[input_].base + quotient(block.firstChannel, tile().shape().channels) * blockBytes_;
  }

  Goal goal_;
  size_t input_ = 0;
  int64_t blockBytes_ = 0;
};

class ComputedWeights : public OutsideStream {
 public:
  ComputedWeights(const Node& node, const ProductProblem& problem, const Tile& tile, LayoutNeed need)
      : OutsideStream(problem, tile), filter_(node.operands[1]), isConv_(node.as<op::Conv>()), need_(need) {}

  void addInputs(Kernel& kernel, const KernelOptions& /*options*/) final { input_ = kernel.addInput(filter_, need_); }

  Operand matrixOf(const KernelArguments& arguments, const Vals& image) const final {
    const Operand& filter = arguments.inputs[input_];
    const TensorType type{problem().filter, {problem().patch().depth(), problem().outputChannels}};
    if (isConv_) return {{type, {problem().outputChannels, 1}}, filter.base};
    return {{type, {filter.layout.strides.end() - 2, filter.layout.strides.end()}}, filter.at(image)};
  }

 private:
  Value filter_;
  bool isConv_;
  LayoutNeed need_;
  size_t input_ = 0;
};

class WeightsInPlace final : public ComputedWeights {
 public:
  WeightsInPlace(const Node& node, const ProductProblem& problem, const Tile& tile)
      : ComputedWeights(node, problem, tile, node.as<op::Conv>() ? LayoutNeed::Dense : LayoutNeed::DenseLastAxis) {}

  UnpackedFilter unpackedOf(const Block& block) const override {
    return {block.matrix.base + block.firstChannel, block.matrix.layout.strides[0]};
  }
};

class WeightsPackedAtRunTime final : public ComputedWeights {
 public:
  WeightsPackedAtRunTime(const Node& node, const ProductProblem& problem, const Tile& tile)
      : ComputedWeights(node, problem, tile, LayoutNeed::Any), packer_(problem, tile) {}

  int64_t scratchBytes() const override { return packer_.scratchBytes(); }
  double cycles(const Target& target) const override { return packer_.cycles(target); }

  void fetch(const Block& block, Val biases) const override {
    packer_.emit(block.scratch, block.matrix, block.firstChannel, block.channels, reinterpret(biases, DType::I32));
  }
  Val biasesOf(const Block& block, Val /*inStream*/) const override { return packer_.biasesIn(block.scratch); }
  Val weightsOf(const Block& block) const override { return packer_.weightsIn(block.scratch); }

 private:
  FilterPacker packer_;
};

}  // namespace

void WeightSource::forEachSlab(const KernelArguments& arguments, int64_t channels,
                               const std::function<void(Val, int64_t)>& body) const {
  body(indexConstant(*arguments.outputs[0].base.builder, 0), channels);
}

std::unique_ptr<WeightSource> makeWeightSource(const Node& node, const ProductProblem& problem, const Tile& tile,
                                               const KernelOptions& options) {
  if (problem.packsFilter) return std::make_unique<WeightsPackedAtRunTime>(node, problem, tile);
  if (!problem.weights) return std::make_unique<WeightsInPlace>(node, problem, tile);
  if (CompressedWeights::suit(problem, options.target)) return std::make_unique<ExpandedWeights>(problem, tile);
  if (problem.sharesWeights) return std::make_unique<SharedWeights>(problem, tile, options.goal);
  return std::make_unique<WeightSource>();
}

}  // namespace ingot
