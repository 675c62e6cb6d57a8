#include "optimize/passes/permute_weights.h"

#include "optimize/reshaping.h"

namespace ingot::passes {
namespace {

/// If the transpose of `shape` moves elements only within runs of `length`: for each place in a run, where its element
/// comes from.
Value sourcesWithinRuns(Rewriter& rewriter, const Shape& shape, const Dims& permutation, int64_t length) {
  Shape run = shape;
  for (size_t axis = 0; axis < run.size() && elementCount(run) > length; ++axis) run[axis] = 1;
  if (elementCount(run) != length) return {};
  Dims outer;
  bool inRun = false;
  for (int64_t axis : permutation) {
    if (run[axis] != shape[axis] && (inRun || (!outer.empty() && outer.back() > axis))) return {};
    if (run[axis] != shape[axis]) outer.push_back(axis);
    inRun = inRun || run[axis] != 1;
  }
  return rewriter.reshape(
      rewriter.transpose(rewriter.reshape(rewriter.iota({DType::I64, {length}}, 0), run), permutation), {length});
}

Value permuteRows(Rewriter& rewriter, const Node& node) {
  const Value a = node.operands[0];
  const Value filter = node.operands[1];
  const Value transposed = skipReshape(a);
  const auto* transpose = madeBy<op::Transpose>(transposed);
  if (!transpose || !filter.stored() || rewriter.isShared(filter)) return {};
  const Value rows =
      sourcesWithinRuns(rewriter, transposed.shape(), invertPermutation(transpose->permutation), a.shape().back());
  if (!rows) return {};
  Values operands = node.operands;
  operands[0] = reshapeOnce(rewriter, sourceOf(transposed), a.shape());
  operands[1] = rewriter.gather(filter, rows, filter.rank() - 2);
  return rewriter.add(node.op, std::move(operands)).result();
}

Value permuteColumns(Rewriter& rewriter, const Node& node, const op::Transpose& transpose) {
  const Value x = node.operands[0];
  const Value product = skipReshape(x);
  if (!madeBy<op::MatMul>(product) || rewriter.isShared(x) || rewriter.isShared(product)) return {};
  const int last = product.rank() - 1;
  const Value columns = sourcesWithinRuns(rewriter, x.shape(), transpose.permutation, product.shape()[last]);
  if (!columns || rewriter.isShared(product.node->operands[1])) return {};
  Values operands = product.node->operands;
  for (Value& operand : std::span(operands).subspan(1)) {
    if (operand.shape()[last] == 1) continue;
    if (!operand.stored()) return {};
    operand = rewriter.gather(operand, columns, last);
  }
  rewriter.absorb(*product.node);
  return rewriter.reshape(rewriter.add(product.node->op, std::move(operands)).result(), node.results[0].shape);
}

}  // namespace

Graph permuteWeights(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (const auto* transpose = node.as<op::Transpose>()) return permuteColumns(rewriter, node, *transpose);
    return node.as<op::MatMul>() ? permuteRows(rewriter, node) : Value();
  });
}

}  // namespace ingot::passes
