#include "optimize/passes/remove_dead_channels.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "optimize/channels/channel_ranges.h"
#include "optimize/formula.h"
#include "support/arithmetic.h"
#include "support/overloaded.h"

namespace ingot::passes {
namespace {

using Mask = std::vector<bool>;

/// Kernels take channels in pairs, and better still in fours; a few fewer channels would only leave ragged tiles.
void roundUpCount(Mask& kept) {
  const int64_t all = std::ssize(kept);
  int64_t count = std::ranges::count(kept, true);
  int64_t wanted = roundUp(std::max<int64_t>(count, 1), 4);
  if (wanted - count > count / 4) wanted = roundUp(std::max<int64_t>(count, 1), 2);
  if (all - wanted < all / 16) wanted = all;
  for (int64_t channel = 0; channel < all && count < wanted; ++channel) {
    if (!kept[channel]) ++count;
    kept[channel] = true;
  }
}

/// Calls visit(input channel, output channel, weight) for each weight that is not the filter's zero.
void forEachWeight(const Node& reader, const auto& visit) {
  const Tensor& filter = *reader.operands[1].constant();
  const int64_t inputs = reader.operands[0].shape().back();
  const int64_t outputs = filter.shape().back();
  const auto zero = static_cast<double>(productOf(reader).filterZero);
  for (int64_t row = 0, rows = filter.elements() / outputs; row < rows; ++row) {
    for (int64_t output = 0, input = row % inputs; output < outputs; ++output) {
      const Scalar weight = filter.at(row * outputs + output);
      if (weight.real() != zero) visit(input, output, weight);
    }
  }
}

Value keepOnly(Rewriter& rewriter, Value constant, int axis, const Mask& kept) {
  std::vector<int64_t> indices;
  for (int64_t channel = 0; channel < std::ssize(kept); ++channel) {
    if (kept[channel]) indices.push_back(channel);
  }
  const Value list = rewriter.constant(Tensor::ofIntegers({DType::I64, {std::ssize(indices)}}, indices));
  return rewriter.gather(constant, list, axis);
}

void setChannels(Op& op, int64_t channels) {
  std::visit(Overloaded{
                 [&](op::Conv& conv) { conv.groups = conv.groups > 1 ? channels : 1; },
                 [&](auto& other) {
                   if constexpr (requires { other.shape; }) other.shape.back() = channels;
                 },
             },
             op);
}

class Remover {
 public:
  Remover(const Graph& graph, const std::vector<ChannelSet>& sets)
      : ranges_(graph, sets), kept_(graph.nodes.size()), narrowed_(graph.nodes.size()) {
    // Later sets first: a channel that feeds only dead ones is dead too.
    for (const ChannelSet& set : std::views::reverse(sets)) {
      Mask kept(set.channels);
      for (const Node* reader : set.readers) markNeeded(*reader, kept);
      roundUpCount(kept);
      if (std::ranges::count(kept, false) == 0) continue;
      for (const Node* member : set.members) kept_[member->id] = kept;
    }
  }

  /// A narrowed node is built beside the full one, which dies once the last reader has moved over.
  Replacement operator()(Rewriter& rewriter, const Node& node) {
    const Node& original = rewriter.original();
    const Mask& outputs = kept_[original.id];
    const bool readsFewer = mixesChannels(original) && !kept_[original.operands[0].node->id].empty();
    if (outputs.empty() && !readsFewer) return {};

    Op op = node.op;
    Values operands = node.operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (const Value narrowed = narrowed_[original.operands[i].node->id]) operands[i] = narrowed;
    }
    if (readsFewer) dropInputs(rewriter, original, op, operands);
    if (outputs.empty()) return rewriter.add(std::move(op), std::move(operands)).result();

    for (size_t i = 0; i < operands.size(); ++i) {
      const bool isAddedBias = i >= original.operands.size();
      if (isAddedBias || (original.operands[i].constant() && followsChannels(original, i))) {
        operands[i] = keepOnly(rewriter, operands[i], operands[i].rank() - 1, outputs);
      }
    }
    setChannels(op, std::ranges::count(outputs, true));
    narrowed_[original.id] = rewriter.add(std::move(op), std::move(operands)).result();
    return {};
  }

 private:
  std::vector<ValueRange> inputRanges(const Node& reader) const {
    return ranges_.of(reader.operands[0], reader.operands[0].shape().back());
  }

  void markNeeded(const Node& reader, Mask& needed) const {
    Mask foldable;
    for (ValueRange x : inputRanges(reader)) {
      const bool sameAtBorders = !seesPadding(reader) || x.low == static_cast<double>(productOf(reader).inputZero);
      foldable.push_back(x.isPoint() && std::isfinite(x.low) && sameAtBorders);
    }
    const Mask& outputs = kept_[reader.id];
    forEachWeight(reader, [&](int64_t input, int64_t output, Scalar) {
      if (!foldable[input] && (outputs.empty() || outputs[output])) needed[input] = true;
    });
  }

  /// What the constant channels among those not `kept` add to each output channel.
  Tensor contribution(const Node& reader, const Mask& kept) const {
    const Product& product = productOf(reader);
    const std::vector<ValueRange> inputs = inputRanges(reader);
    Shape shape(reader.results[0].rank(), 1);
    shape.back() = reader.results[0].shape.back();
    std::vector<double> reals(shape.back());
    std::vector<int64_t> integers(shape.back());
    forEachWeight(reader, [&](int64_t input, int64_t output, Scalar weight) {
      if (kept[input] || !inputs[input].isPoint()) return;
      const double x = inputs[input].low - static_cast<double>(product.inputZero);
      reals[output] += x * (weight.real() - static_cast<double>(product.filterZero));
      const uint64_t term = Scalar::ofReal(DType::I64, x).bits() * (weight.to(DType::I64).bits() - product.filterZero);
      integers[output] = static_cast<int64_t>(integers[output] + term);
    });
    const TensorType type{product.accumulator, shape};
    return isFloat(type.dtype) ? Tensor::ofReals(type, reals) : Tensor::ofIntegers(type, integers);
  }

  void dropInputs(Rewriter& rewriter, const Node& reader, Op& op, Values& operands) const {
    const Mask& kept = kept_[reader.operands[0].node->id];
    operands[1] = keepOnly(rewriter, operands[1], operands[1].rank() - 2, kept);
    const Tensor bias = contribution(reader, kept);
    if (bias.uniformValue() == Scalar::ofBits(bias.dtype(), 0)) return;
    const Expr addend = Expr::argument(static_cast<int>(operands.size()) - 1, bias.dtype());
    operands.push_back(rewriter.constant(bias));
    *epilogueOf(op) = transform(*epilogueOf(op), [&](const Expr& part) {
      return part.op() == ScalarOp::Argument && part.argumentIndex() == 0 ? part + addend : part;
    });
  }

  ChannelRanges ranges_;
  /// For each node, the channels that stay; empty if all do.
  std::vector<Mask> kept_;
  Values narrowed_;
};

}  // namespace

Graph removeDeadChannels(const Graph& graph) { return rewrite(graph, Remover(graph, findFreeChannelSets(graph))); }

}  // namespace ingot::passes
