#include "optimize/passes/simplify_indexing.h"

#include <algorithm>

#include "optimize/rewriter.h"

namespace ingot::passes {
namespace {

struct Progression {
  int64_t start;
  int64_t step;
  int64_t count;
};

/// Nothing if an index is out of range, which the inference has to report.
std::optional<Progression> progressionOf(Value indices, int64_t extent) {
  const Tensor* constant = indices.constant();
  if (!constant || constant->elements() == 0) return std::nullopt;
  Progression progression{constant->at(0).integer(), 1, constant->elements()};
  int64_t previous = 0;
  for (int64_t i = 0; i < progression.count; ++i) {
    const int64_t index = constant->at(i).integer();
    if (index < 0 || index >= extent) return std::nullopt;
    if (i == 1) progression.step = index - previous;
    if (i > 1 && index - previous != progression.step) return std::nullopt;
    previous = index;
  }
  return progression;
}

Value simplifyGather(Rewriter& rewriter, const Node& node, const op::Gather& gather) {
  const Value data = node.operands[0];
  const bool oneBatch = elementCount({data.shape().begin(), data.shape().begin() + gather.batchAxes}) == 1;
  const std::optional<Progression> rows = progressionOf(node.operands[1], data.shape()[gather.axis]);
  if (!rows || !oneBatch) return {};
  Shape shape = data.shape();
  shape[gather.axis] = rows->count;
  const Value taken = rewriter.sliceAxis(data, gather.axis, rows->start, rows->step == 0 ? 1 : rows->count, rows->step);
  return rewriter.reshape(rewriter.broadcast(taken, shape), node.results[0].shape);
}

Value simplifyScatter(Rewriter& rewriter, const Node& node, const op::Scatter& scatter) {
  const Value data = node.operands[0];
  const std::optional<Progression> rows = progressionOf(node.operands[1], data.shape()[0]);
  if (!rows || rows->step != 1) return {};
  Value middle = node.operands[2];
  if (scatter.combiner) {
    const auto combine = [&](const Expr& a, const Expr& b) {
      return Expr::apply(scalarOpOf(*scatter.combiner), {a, b});
    };
    middle = rewriter.map(combine, rewriter.sliceAxis(data, 0, rows->start, rows->count), middle);
  }
  const int64_t end = rows->start + rows->count;
  Values parts;
  if (rows->start > 0) parts.push_back(rewriter.sliceAxis(data, 0, 0, rows->start));
  parts.push_back(middle);
  if (end < data.shape()[0]) parts.push_back(rewriter.sliceAxis(data, 0, end, data.shape()[0] - end));
  return rewriter.concat(parts, 0);
}

}  // namespace

Graph simplifyIndexing(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (const auto* gather = node.as<op::Gather>()) return simplifyGather(rewriter, node, *gather);
    if (const auto* scatter = node.as<op::Scatter>()) return simplifyScatter(rewriter, node, *scatter);
    return {};
  });
}

}  // namespace ingot::passes
