#include "optimize/passes/simplify_windows.h"

#include <algorithm>

#include "optimize/reshaping.h"
#include "support/arithmetic.h"

namespace ingot::passes {
namespace {

/// `op` in the place of `node`, where it gives the same elements in another shape.
Value inOtherShape(Rewriter& rewriter, const Node& node, Op op, Values operands, const Shape& shape) {
  const Shape& wanted = node.results[0].shape;
  const std::optional<Formula> epilogue = carryFormula(rewriter, Formula::of(node), wanted, shape);
  return epilogue ? rewriter.reshape(addWithEpilogue(rewriter, std::move(op), std::move(operands), *epilogue), wanted)
                  : Value();
}

/// Without the settings that have no effect.
WindowAxis plainest(WindowAxis window, int64_t extent) {
  const int64_t outputs = window.outputExtent(extent);
  const int64_t end = (outputs - 1) * window.stride + window.span() - window.before;
  window.after = std::max<int64_t>(end - extent, 0);
  if (window.size == 1) window.dilation = 1;
  if (outputs == 1 && end >= extent) window.stride = 1;
  return window;
}

/// Whether there is one window, and it has a tap on every element.
bool coversAll(const WindowAxis& window, int64_t extent) {
  return window.outputExtent(extent) == 1 && window.dilation == 1 && window.size - window.before >= extent;
}

bool fitsExactly(const WindowAxis& window, int64_t extent) { return window == WindowAxis{.size = extent}; }

Value dropIdleTaps(Rewriter& rewriter, const Node& node, op::Conv conv) {
  Values operands = node.operands;
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t extent = operands[0].shape()[axis + 1];
    WindowAxis window = plainest(conv.window[axis], extent);
    const int64_t lastOrigin = (window.outputExtent(extent) - 1) * window.stride - window.before;
    const int64_t first = std::max<int64_t>(ceilDiv(-lastOrigin, window.dilation), 0);
    const int64_t end = std::min(ceilDiv(extent + window.before, window.dilation), window.size);
    WindowAxis trimmed = window;
    trimmed.size = end - first;
    trimmed.before -= first * window.dilation;
    trimmed.after -= (window.size - end) * window.dilation;
    if (operands[1].stored() && trimmed.size > 0 && trimmed.size < window.size && trimmed.before >= 0 &&
        trimmed.after >= 0) {
      operands[1] = rewriter.folded(rewriter.sliceAxis(operands[1], axis, first, trimmed.size));
      window = plainest(trimmed, extent);
    }
    conv.window[axis] = window;
  }
  return conv.window == node.as<op::Conv>()->window ? node.result() : rewriter.add(conv, operands).result();
}

Value reshapeConv(Rewriter& rewriter, const Node& node) {
  op::Conv conv = *node.as<op::Conv>();
  const Value x = node.operands[0];
  const Value filter = node.operands[1];
  const Shape& in = x.shape();
  const Shape& out = node.results[0].shape;
  // A window as wide as the image sees each row as one pixel with more channels.
  if (!fitsExactly(conv.window[1], in[2]) || (in[2] > 1 && conv.groups > 1)) return {};
  if (conv.groups == 1 && fitsExactly(conv.window[0], in[1])) {
    const int64_t depth = in[1] * in[2] * in[3];
    const Values factors{reshapeOnce(rewriter, x, {in[0], depth}), reshapeOnce(rewriter, filter, {depth, out[3]})};
    return inOtherShape(rewriter, node, op::MatMul{conv.product, conv.epilogue}, factors, {out[0], out[3]});
  }
  if (in[1] == 1 && out[1] == 1) return {};
  const Values factors{reshapeOnce(rewriter, x, {in[0], 1, in[1], in[2] * in[3]}),
                       reshapeOnce(rewriter, filter, {1, conv.window[0].size, in[2] * filter.shape()[2], out[3]})};
  conv.window = {WindowAxis(), conv.window[0]};
  return inOtherShape(rewriter, node, conv, factors, {out[0], 1, out[1], out[3]});
}

Value simplifyConv(Rewriter& rewriter, const Node& node, const op::Conv& conv) {
  const Value trimmed = dropIdleTaps(rewriter, node, conv);
  const Value reshaped = reshapeConv(rewriter, *trimmed.node);
  return reshaped ? reshaped : trimmed;
}

Value simplifyReduce(Rewriter& rewriter, const Node& node, op::Reduce reduce) {
  Values operands = node.operands;
  const auto* inner = madeBy<op::Reduce>(operands[0]);
  if (inner && inner->combiner == reduce.combiner && inner->accumulator == reduce.accumulator &&
      hasPlainEpilogue(*operands[0].node) && !rewriter.isShared(operands[0])) {
    rewriter.absorb(*operands[0].node);
    operands[0] = sourceOf(operands[0]);
  }
  reduce.axes = identityPermutation(operands[0].rank());
  std::erase_if(reduce.axes, [&](int64_t axis) { return operands[0].shape()[axis] == node.results[0].shape[axis]; });
  return reduce.axes.empty() ? applyEpilogue(rewriter, node, operands[0]) : rewriter.add(reduce, operands).result();
}

Value simplifyPool(Rewriter& rewriter, const Node& node, op::ReduceWindow pool) {
  const Value x = node.operands[0];
  const Shape& in = x.shape();
  bool slides = false;
  for (int axis = 0; axis < x.rank(); ++axis) {
    WindowAxis& window = pool.window[axis] = plainest(pool.window[axis], in[axis]);
    if (in[axis] == 1 && coversAll(window, 1)) window = {};
    slides = slides || (window != WindowAxis() && !coversAll(window, in[axis]));
  }
  if (!slides) return simplifyReduce(rewriter, node, {pool.combiner, {}, pool.accumulator, pool.epilogue});
  if (x.rank() != 4 || in[2] != 1 || pool.window[2] != WindowAxis() || pool.window[1] == WindowAxis())
    return rewriter.add(pool, node.operands).result();
  std::swap(pool.window[1], pool.window[2]);
  const Dims swap{0, 2, 1, 3};
  return inOtherShape(rewriter, node, pool, {reshapeOnce(rewriter, x, permute(in, swap))},
                      permute(node.results[0].shape, swap));
}

/// Kernels pack a constant only if it is the filter.
Value columnsAsRows(Rewriter& rewriter, const Node& node, op::MatMul matmul) {
  const Value weights = node.operands[0];
  const Value columns = node.operands[1];
  const int64_t depth = weights.shape().back();
  const int64_t outputs = weights.shape()[weights.rank() - 2];
  if (!weights.stored() || weights.type().elements() != outputs * depth || columns.shape().back() != 1) return {};
  const int64_t count = columns.type().elements() / depth;
  std::swap(matmul.product.inputZero, matmul.product.filterZero);
  const Values factors{reshapeOnce(rewriter, columns, {count, depth}),
                       rewriter.transpose(rewriter.reshape(weights, {outputs, depth}), {1, 0})};
  return inOtherShape(rewriter, node, matmul, factors, {count, outputs});
}

Value mergeBatches(Rewriter& rewriter, const Node& node) {
  const Value a = node.operands[0];
  const Value filter = node.operands[1];
  const int64_t depth = a.shape().back();
  const int64_t columns = filter.shape().back();
  const int64_t rows = a.type().elements() / depth;
  if (filter.type().elements() != depth * columns || rows == a.shape()[a.rank() - 2]) return {};
  const Values factors{reshapeOnce(rewriter, a, {rows, depth}), reshapeOnce(rewriter, filter, {depth, columns})};
  return inOtherShape(rewriter, node, node.op, factors, {rows, columns});
}

}  // namespace

Graph simplifyWindows(const Graph& graph) {
  // Rows that end early in each matrix would leave gaps in one long matrix.
  const bool hasLengths =
      std::ranges::any_of(graph.nodes, [](const auto& node) { return node->template as<op::Mask>(); });
  return rewrite(graph, [&](Rewriter& rewriter, const Node& node) -> Replacement {
    if (const auto* conv = node.as<op::Conv>()) return simplifyConv(rewriter, node, *conv);
    if (const auto* pool = node.as<op::ReduceWindow>()) return simplifyPool(rewriter, node, *pool);
    if (const auto* reduce = node.as<op::Reduce>()) return simplifyReduce(rewriter, node, *reduce);
    const auto* matmul = node.as<op::MatMul>();
    if (!matmul) return {};
    const Value swapped = columnsAsRows(rewriter, node, *matmul);
    return swapped || hasLengths ? swapped : mergeBatches(rewriter, node);
  });
}

}  // namespace ingot::passes
