#include "optimize/passes/fold_padding.h"

#include <algorithm>
#include <limits>

#include "graph/value_range.h"
#include "optimize/reshaping.h"

namespace ingot::passes {
namespace {

struct Padded {
  Value x;
  op::Pad pad;
};

/// Sees through a reshape that leaves the padded axes whole.
std::optional<Padded> asPadded(Rewriter& rewriter, Value value) {
  if (const auto* pad = madeBy<op::Pad>(value)) return Padded{sourceOf(value), *pad};
  const Value inner = skipReshape(value);
  const auto* pad = madeBy<op::Pad>(inner);
  if (!pad) return std::nullopt;
  op::Pad carried{Dims(value.rank(), 0), Dims(value.rank(), 0), pad->value};
  Shape shape = value.shape();
  for (const auto& [from, to] : groupAxes(inner.shape(), shape)) {
    if (std::ranges::all_of(from, [&](int64_t axis) { return pad->before[axis] + pad->after[axis] == 0; })) continue;
    if (from.size() != 1 || to.size() != 1) return std::nullopt;
    carried.before[to[0]] = pad->before[from[0]];
    carried.after[to[0]] = pad->after[from[0]];
    shape[to[0]] = sourceOf(inner).shape()[from[0]];
  }
  return Padded{reshapeOnce(rewriter, sourceOf(inner), shape), carried};
}

/// Moves the padding of one axis into its window.
bool takePadding(WindowAxis& window, op::Pad& pad, int axis) {
  const int64_t before = window.before + pad.before[axis];
  const int64_t after = window.after + pad.after[axis];
  if (pad.before[axis] + pad.after[axis] == 0 || std::max(before, after) > std::numeric_limits<int32_t>::max())
    return false;
  window.before = before;
  window.after = after;
  pad.before[axis] = pad.after[axis] = 0;
  return true;
}

Value withInput(Rewriter& rewriter, const Node& node, Op op, const Padded& input) {
  Values operands = node.operands;
  operands[0] = rewriter.pad(input.x, input.pad.before, input.pad.after, input.pad.value);
  return rewriter.add(std::move(op), std::move(operands)).result();
}

Value foldIntoConv(Rewriter& rewriter, const Node& node, op::Conv conv) {
  std::optional<Padded> input = asPadded(rewriter, node.operands[0]);
  if (!input || input->pad.value.real() != static_cast<double>(conv.product.inputZero)) return {};
  const bool rows = takePadding(conv.window[0], input->pad, 1);
  const bool columns = takePadding(conv.window[1], input->pad, 2);
  return rows || columns ? withInput(rewriter, node, conv, *input) : Value();
}

/// Whether a minimum or maximum prefers every element to the padding, as a maximum does after ReLU with zeros.
bool alwaysLoses(const Padded& input, const op::ReduceWindow& reduce) {
  if (reduce.accumulator != input.x.dtype()) return false;
  const ValueRange elements = rangeOf(input.x);
  const ValueRange padding = ValueRange::of(input.pad.value);
  if (reduce.combiner == Combiner::Max) return padding.high <= elements.low;
  return reduce.combiner == Combiner::Min && padding.low >= elements.high;
}

Value foldIntoPool(Rewriter& rewriter, const Node& node, op::ReduceWindow reduce) {
  std::optional<Padded> input = asPadded(rewriter, node.operands[0]);
  if (!input) return {};
  const bool neutral = input->pad.value.to(reduce.accumulator) == identityOf(reduce.combiner, reduce.accumulator);
  if (!neutral && !alwaysLoses(*input, reduce)) return {};
  bool folded = false;
  for (int axis = 0; axis < std::ssize(reduce.window); ++axis) {
    WindowAxis& window = reduce.window[axis];
    const int64_t widest = std::max(window.before + input->pad.before[axis], window.after + input->pad.after[axis]);
    const bool alwaysSeesAnElement = window.dilation == 1 && widest < window.size;
    if (window.size > 1 && (neutral || alwaysSeesAnElement)) folded = takePadding(window, input->pad, axis) || folded;
  }
  return folded ? withInput(rewriter, node, reduce, *input) : Value();
}

Value foldCrop(Rewriter& rewriter, const Node& node, op::Slice slice) {
  const Value x = node.operands[0];
  if (!madeBy<op::Conv>(x) || rewriter.isShared(x)) return {};
  op::Conv conv = *madeBy<op::Conv>(x);
  for (int axis = 1; axis <= 2; ++axis) {
    const auto varies = [&](Value operand) { return operand.shape()[axis] != 1; };
    if (slice.steps[axis] != 1 || std::ranges::any_of(std::span(x.node->operands).subspan(2), varies)) continue;
    WindowAxis window = conv.window[axis - 1];
    window.before -= slice.starts[axis] * window.stride;
    const int64_t extent = sourceOf(x).shape()[axis];
    window.after =
        std::max<int64_t>((slice.shape[axis] - 1) * window.stride + window.span() - window.before - extent, 0);
    if (slice.shape[axis] == x.shape()[axis] || window.before < 0 || window.outputExtent(extent) != slice.shape[axis])
      continue;
    conv.window[axis - 1] = window;
    slice.starts[axis] = 0;
  }
  if (conv.window == madeBy<op::Conv>(x)->window) return {};
  rewriter.absorb(*x.node);
  return rewriter.slice(rewriter.add(conv, x.node->operands).result(), slice.starts, slice.steps, slice.shape);
}

}  // namespace

Graph foldPadding(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (const auto* conv = node.as<op::Conv>()) return foldIntoConv(rewriter, node, *conv);
    if (const auto* reduce = node.as<op::ReduceWindow>()) return foldIntoPool(rewriter, node, *reduce);
    if (const auto* slice = node.as<op::Slice>()) return foldCrop(rewriter, node, *slice);
    return {};
  });
}

}  // namespace ingot::passes
