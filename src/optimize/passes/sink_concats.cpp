#include "optimize/passes/sink_concats.h"

#include <algorithm>

#include "optimize/formula.h"

namespace ingot::passes {
namespace {

/// Each part gets a copy of the map's code.
constexpr int mostCopiedCost = 40;

Replacement sinkConcat(Rewriter& rewriter, const Node& node) {
  const auto* map = node.as<op::Map>();
  const auto varies = [](Value operand) { return !operand.stored(); };
  if (!map || std::ranges::count_if(node.operands, varies) != 1) return {};
  const Value joined = *std::ranges::find_if(node.operands, varies);
  const auto* concat = madeBy<op::Concat>(joined);
  if (!concat || rewriter.isShared(joined) || joined.shape() != node.results[0].shape) return {};
  Values parts = joined.node->operands;
  const auto canFuse = [&](Value part) { return expressionOf(part.node->op) && !rewriter.isShared(part); };
  if (!std::ranges::all_of(parts, canFuse) || totalCostOf(map->body) * std::ssize(parts) > mostCopiedCost) return {};

  int64_t start = 0;
  for (Value& part : parts) {
    const int64_t extent = part.shape()[concat->axis];
    Values operands = node.operands;
    for (Value& operand : operands) {
      if (operand == joined) {
        operand = part;
      } else if (operand.shape()[concat->axis] > 1) {
        operand = rewriter.folded(rewriter.sliceAxis(operand, concat->axis, start, extent));
      }
    }
    part = rewriter.add(*map, std::move(operands)).result();
    start += extent;
  }
  rewriter.setSources(joined.node->sources);
  return rewriter.concat(parts, concat->axis);
}

}  // namespace

Graph sinkConcats(const Graph& graph) { return rewrite(graph, sinkConcat); }

}  // namespace ingot::passes
