// Runs a node's ordinary kernel, made for small blocks of its result, on as many blocks as the lengths ask for.
#include <algorithm>
#include <deque>
#include <numeric>

#include "kernels/bounded/choices.h"
#include "kernels/bounded/ladder.h"
#include "kernels/bounded/reach.h"
#include "kernels/conv/product_kernel.h"
#include "kernels/select.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot {
namespace {

struct DividedAxis {
  int axis = 0;
  Reaches reaches;
};

bool multiplies(const Node& node) { return node.as<op::Conv>() || node.as<op::MatMul>() || node.as<op::BlockMatMul>(); }

/// A product's blocks should have enough pixels to repay fetching the weights, and any other's a few vectors.
Dims blockSizes(const Node& node, std::span<const DividedAxis> axes, const KernelOptions& options) {
  Shape step = node.results[0].shape;
  for (const DividedAxis& divided : axes) step[divided.axis] = 1;
  const int64_t inner = elementCount({step.begin() + axes.back().axis, step.end()});
  if (!multiplies(node)) {
    const int64_t lanes = options.target.lanes(DType::F32);
    if (options.goal == Goal::Size) return {};
    return {ceilDiv(4 * lanes, inner), lanes / inner};
  }
  const int64_t pixels = inner / step.back();
  Dims sizes = options.goal == Goal::Size ? Dims{4} : options.target.core().caches ? Dims{64, 32, 8} : Dims{16, 4};
  sizes.back() = std::min(sizes.back(), node.results[0].shape[axes.back().axis]);
  std::erase_if(sizes, [&, most = 4 * sizes[0]](int64_t size) { return size * pixels > most; });
  return sizes;
}

/// The node as it would be for one block.
struct BlockNode {
  std::deque<Node> slices;
  Node node;
  std::unique_ptr<Kernel> kernel;
  /// For each input of that kernel, the whole kernel's.
  std::vector<size_t> origins;

  int64_t rows() const { return kernel->rowAxis() ? node.results[0].shape[*kernel->rowAxis()] : 0; }
};

/// The block has `size` elements along the last of the axes, and one along the others.
void narrow(BlockNode& block, const Node& whole, std::span<const DividedAxis> axes, int64_t size) {
  block.node = {.op = whole.op, .operands = whole.operands, .results = whole.results};
  const auto sizeAlong = [&](const DividedAxis& divided) { return &divided == &axes.back() ? size : 1; };
  for (TensorType& result : block.node.results) {
    for (const DividedAxis& divided : axes) result.shape[divided.axis] = sizeAlong(divided);
  }
  for (size_t i = 0; i < whole.operands.size(); ++i) {
    TensorType type = whole.operands[i].type();
    bool moves = false;
    for (const DividedAxis& divided : axes) {
      const std::optional<Reach>& reach = divided.reaches[i];
      if (reach) type.shape[reach->axis] = (sizeAlong(divided) - 1) * reach->stride + reach->span;
      moves = moves || reach;
    }
    if (moves)
      block.node.operands[i] = block.slices.emplace_back(Node{.op = op::Input{type}, .results = {type}}).result();
  }
}

void advance(Operand& operand, int axis, int64_t stride, Val steps) {
  const int64_t elements = operand.layout.strides[axis] * stride;
  operand.base = operand.base + steps * elements;
  operand.alignment =
      static_cast<int>(std::gcd<int64_t>(operand.alignment, elements * sizeOf(operand.layout.type.dtype)));
}

class BlockedKernel final : public Kernel {
 public:
  BlockedKernel(const Node& node, const Workload& workload, const KernelOptions& options, const FilterSharing& sharing)
      : Kernel(node, options), workload_(workload), shape_(node.results[0].shape) {
    for (int axis = 0; axis < std::ssize(shape_); ++axis) {
      if (workload.results[axis].varies(shape_[axis])) axes_.push_back({axis, reachesAlong(node, axis).value()});
    }
    ladder_ = axes_.empty() ? Ladder(1) : exactLadder(blockSizes(node, axes_, options), shape_[axes_.back().axis]);
    makeBlocks(node, options, sharing);
    // Beyond the lengths, a gather's indices may be anything.
    if (!node.as<op::Gather>()) roundUpWhereCheaper();
    addInputsOfBlocks(node);
    results_.emplace(workload.results, shape_, *this);
    combined_.emplace(workload.combined, node.operands[0].shape(), *this);

    const KernelFacts& largest = blocks_.front().kernel->facts();
    KernelFacts& facts = ownFacts();
    facts.isBounded = true;
    facts.summation = largest.summation;
    if (multiplies(node)) facts.partition = largest.partition;
    for (const BlockNode& block : blocks_) facts.multipliesWordPairs |= block.kernel->facts().multipliesWordPairs;
  }

  std::string description() const override { return blocks_.front().kernel->description() + ", by length"; }

  double cycles(int64_t /*rowCount*/) const override {
    const BlockNode& block = blocks_.front();
    return block.kernel->cycles(block.rows()) * static_cast<double>(elementCount(shape_)) /
           static_cast<double>(block.node.results[0].elements());
  }

  LayoutNeed outputNeed() const override {
    LayoutNeed need = LayoutNeed::Any;
    for (const BlockNode& block : blocks_) need = std::max(need, block.kernel->outputNeed());
    return need;
  }

  int64_t scratchBytes(int64_t /*rowCount*/) const override {
    int64_t bytes = 0;
    for (const BlockNode& block : blocks_) bytes = std::max(bytes, block.kernel->scratchBytes(block.rows()));
    return bytes;
  }

  bool canOverwrite(size_t input) const override {
    return input < operands_.size() && std::ranges::all_of(
                                           blocks_,
                                           [&](const BlockNode& block) {
                                             const auto own = std::ranges::find(block.origins, input);
                                             return own == block.origins.end() ||
                                                    block.kernel->canOverwrite(own - block.origins.begin());
                                           });
  }

  std::unique_ptr<Kernel> likeThisFor(const Node& node, const KernelOptions& options) const override {
    return makeBoundedKernel(node, workload_, options);
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    KernelArguments whole = arguments;
    const Vals lengths = combined_->emit(arguments);
    if (std::ranges::any_of(lengths, &Val::handle)) whole.inputs[0].lengths = lengths;
    whole.firstRow = indexConstant(code, 0);
    emitAxes(code, whole, results_->emit(arguments), 0);
  }

 private:
  /// All pack their filter alike, so that it is stored once. Single rows have no say, since theirs suits no others.
  void makeBlocks(const Node& node, const KernelOptions& options, FilterSharing sharing) {
    std::vector<const Node*> uses;
    for (const Rung& rung : ladder_) {
      narrow(blocks_.emplace_back(), node, axes_, rung.size);
      if (rung.size > 1) uses.push_back(&blocks_.back().node);
    }
    const bool packs = multiplies(node) && !node.as<op::BlockMatMul>() && blocks_.front().node.operands[1].stored();
    if (sharing.uses.empty()) sharing.uses = uses;
    for (BlockNode& block : blocks_) {
      block.kernel = packs ? makeProductKernel(block.node, options, sharing) : selectKernel(block.node, options);
    }
  }

  void roundUpWhereCheaper() {
    const auto cyclesOf = [&](size_t rung) { return blocks_[rung].kernel->cycles(blocks_[rung].rows()) + 1; };
    for (size_t rung = 0; rung + 1 < ladder_.size(); ++rung) {
      const auto smallerBlocks = static_cast<int64_t>(cyclesOf(rung) / cyclesOf(rung + 1));
      ladder_[rung].fewest = std::min(ladder_[rung].size, smallerBlocks * ladder_[rung + 1].size + 1);
    }
  }

  void addInputsOfBlocks(const Node& node) {
    std::vector<KernelInput> inputs;
    for (BlockNode& block : blocks_) {
      for (KernelInput input : block.kernel->inputs()) {
        std::optional<size_t> operand;
        if (const auto* value = std::get_if<Value>(&input.source)) {
          operand = std::ranges::find(block.node.operands, *value) - block.node.operands.begin();
          input.source = node.operands.at(*operand);
        }
        size_t origin = 0;
        while (origin < inputs.size() && (operands_[origin] != operand || inputs[origin].source != input.source))
          ++origin;
        if (origin == inputs.size()) {
          inputs.push_back(input);
          operands_.push_back(operand);
        }
        inputs[origin].need = std::max(inputs[origin].need, input.need);
        block.origins.push_back(origin);
      }
    }
    for (KernelInput& input : inputs) addInput(std::move(input.source), input.need);
  }

  void emitAxes(CodeBuilder& code, const KernelArguments& arguments, const Vals& counts, size_t depth) const {
    if (axes_.empty()) return emitBlock(code, arguments, blocks_.front());
    const DividedAxis& divided = axes_[depth];
    const bool isLast = depth + 1 == axes_.size();
    descend(isLast ? ladder_ : Ladder(1), counts[divided.axis], shape_[divided.axis], [&](Val start, size_t rung) {
      KernelArguments moved = arguments;
      for (size_t i = 0; i < operands_.size(); ++i) {
        const std::optional<Reach> reach = operands_[i] ? divided.reaches[*operands_[i]] : std::nullopt;
        if (reach) advance(moved.inputs[i], reach->axis, reach->stride, start);
      }
      for (Operand& output : moved.outputs) advance(output, divided.axis, 1, start);
      isLast ? emitBlock(code, moved, blocks_[rung]) : emitAxes(code, moved, counts, depth + 1);
    });
  }

  void emitBlock(CodeBuilder& code, const KernelArguments& arguments, const BlockNode& block) const {
    KernelArguments own = arguments;
    own.inputs.clear();
    for (const size_t origin : block.origins) {
      Operand& input = own.inputs.emplace_back(arguments.inputs[origin]);
      const std::optional<size_t>& operand = operands_[origin];
      const auto reaches = [&](const DividedAxis& divided) { return divided.reaches[*operand].has_value(); };
      if (operand && std::ranges::any_of(axes_, reaches)) input.layout.type = block.node.operands[*operand].type();
      ensure(input.layout.meets(block.kernel->inputs()[own.inputs.size() - 1].need), "a kernel cannot read its block");
    }
    for (size_t i = 0; i < own.outputs.size(); ++i) own.outputs[i].layout.type = block.node.results[i];
    own.rowCount = block.rows();
    block.kernel->emit(code, own);
  }

  Workload workload_;
  Shape shape_;
  std::vector<DividedAxis> axes_;
  /// Along the last of the axes, with a block for each rung.
  Ladder ladder_;
  std::deque<BlockNode> blocks_;
  /// For each input but the lengths, the node's operand that it is.
  std::vector<std::optional<size_t>> operands_;
  std::optional<BoundPrefixes> results_;
  std::optional<BoundPrefixes> combined_;
};

}  // namespace

std::unique_ptr<Kernel> makeBlockedKernel(const Node& node, const Workload& workload, const KernelOptions& options,
                                          const FilterSharing& sharing) {
  return std::make_unique<BlockedKernel>(node, workload, options, sharing);
}

}  // namespace ingot
