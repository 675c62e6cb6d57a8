#include "optimize/channels/channel_ranges.h"

#include <algorithm>
#include <cmath>

#include "optimize/formula.h"

namespace ingot::passes {
namespace {

using Ranges = std::vector<ValueRange>;

/// Bounds on a sum whose terms may be added in any order.
class Sum {
 public:
  void add(double weight, ValueRange x) {
    if (weight == 0) return;
    const auto [low, high] = std::minmax({weight * x.low, weight * x.high});
    low_ += low;
    high_ += high;
    magnitude_ += std::max(std::fabs(low), std::fabs(high));
  }

  ValueRange range(DType accumulator, int64_t terms) const {
    if (accumulator == DType::F16 || !(magnitude_ < 0x1p53)) return ValueRange::all(accumulator);
    const double error = isFloat(accumulator) && low_ != high_ ? magnitude_ * static_cast<double>(terms) * 0x1p-23 : 0;
    return ValueRange::fitted(accumulator, low_ - error, high_ + error);
  }

 private:
  double low_ = 0;
  double high_ = 0;
  double magnitude_ = 0;
};

ValueRange converted(ValueRange x, DType from, DType to) { return rangeOf(cast(to, Expr::argument(0, from)), {&x, 1}); }

Ranges ofProduct(const Node& node, Ranges inputs) {
  const Product& product = productOf(node);
  const auto zero = static_cast<double>(product.inputZero);
  for (ValueRange& x : inputs) {
    x = converted(x, node.operands[0].dtype(), product.accumulator);
    x = {x.low - zero, x.high - zero};
    if (seesPadding(node)) x = x.joined({0, 0});
  }
  const Tensor& filter = *node.operands[1].constant();
  const bool mixes = mixesChannels(node);
  std::vector<Sum> sums(filter.shape().back());
  const int64_t rows = filter.elements() / std::ssize(sums);
  for (int64_t row = 0, position = 0; row < rows; ++row) {
    for (size_t output = 0; output < sums.size(); ++output) {
      const double weight = filter.at(position++).real() - static_cast<double>(product.filterZero);
      sums[output].add(weight, inputs[mixes ? row % inputs.size() : output]);
    }
  }
  Ranges ranges;
  for (const Sum& sum : sums) ranges.push_back(sum.range(product.accumulator, rows));
  return ranges;
}

/// `padded`: some of the `count` elements may be missing.
ValueRange ofReduction(Combiner combiner, DType accumulator, ValueRange x, int64_t count, bool padded) {
  if (combiner == Combiner::Mul) return ValueRange::all(accumulator);
  if (padded) x = x.joined(ValueRange::of(identityOf(combiner, accumulator)));
  if (combiner != Combiner::Add) return x;
  Sum sum;
  sum.add(static_cast<double>(count), x);
  return sum.range(accumulator, count);
}

ValueRange ofPool(const op::ReduceWindow& pool, ValueRange x) {
  for (const WindowAxis& window : pool.window) {
    if (window == WindowAxis()) continue;
    const bool mayBeEmpty = window.dilation > 1 || std::max(window.before, window.after) >= window.size;
    const bool padded = window.before + window.after > 0 && (pool.combiner == Combiner::Add || mayBeEmpty);
    x = ofReduction(pool.combiner, pool.accumulator, x, window.size, padded);
  }
  return x;
}

Ranges ofConstant(const Tensor& constant) {
  const int64_t channels = constant.shape().back();
  Ranges ranges;
  for (int64_t position = 0, count = constant.elements(); position < count; ++position) {
    const ValueRange point = ValueRange::of(constant.at(position));
    if (position < channels) ranges.push_back(point);
    ranges[position % channels] = ranges[position % channels].joined(point);
  }
  return ranges;
}

}  // namespace

ChannelRanges::ChannelRanges(const Graph& graph, std::span<const ChannelSet> sets) : ranges_(graph.nodes.size()) {
  std::vector<bool> isMember(graph.nodes.size());
  for (const ChannelSet& set : sets) {
    for (const Node* member : set.members) isMember[member->id] = true;
  }
  for (const auto& node : graph.nodes) {
    if (isMember[node->id]) ranges_[node->id] = compute(*node);
  }
}

Ranges ChannelRanges::of(Value value, int64_t channels) const {
  Ranges ranges = value.constant() ? ofConstant(*value.constant()) : ranges_[value.node->id];
  if (ranges.empty()) ranges.push_back(rangeOf(value));
  ranges.resize(channels, ValueRange(ranges[0]));
  return ranges;
}

Ranges ChannelRanges::compute(const Node& node) const {
  if (!expressionOf(node.op)) return beforeExpression(node);
  const int64_t channels = node.results[0].shape.back();
  const Formula formula = Formula::of(node);
  std::vector<Ranges> arguments;
  for (Value argument : formula.arguments)
    arguments.push_back(argument ? of(argument, channels) : beforeExpression(node));
  Ranges ranges;
  Ranges inChannel(arguments.size());
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (size_t i = 0; i < arguments.size(); ++i) inChannel[i] = arguments[i][channel];
    ranges.push_back(rangeOf(formula.expr, inChannel));
  }
  return ranges;
}

Ranges ChannelRanges::beforeExpression(const Node& node) const {
  const Value x = node.operands[0];
  Ranges ranges = of(x, x.shape().back());
  if (node.as<op::Conv>() || node.as<op::MatMul>()) return ofProduct(node, std::move(ranges));
  for (ValueRange& range : ranges) {
    if (const auto* pad = node.as<op::Pad>()) range = range.joined(ValueRange::of(pad->value));
    if (const auto* pool = node.as<op::ReduceWindow>())
      range = ofPool(*pool, converted(range, x.dtype(), pool->accumulator));
    if (const auto* reduce = node.as<op::Reduce>()) {
      const int64_t count = x.type().elements() / node.results[0].elements();
      range = ofReduction(reduce->combiner, reduce->accumulator, converted(range, x.dtype(), reduce->accumulator),
                          count, false);
    }
  }
  if (!node.as<op::Concat>()) return ranges;
  for (Value part : node.operands)
    std::ranges::transform(ranges, of(part, std::ssize(ranges)), ranges.begin(), &ValueRange::joined);
  return ranges;
}

}  // namespace ingot::passes
