#include "optimize/passes/remove_empty.h"

#include <algorithm>

#include "graph/walks.h"
#include "optimize/formula.h"

namespace ingot::passes {
namespace {

bool isEmpty(Value value) { return value.type().elements() == 0; }

/// The result of a node that has elements although an operand has none.
Value withoutEmptyOperands(Rewriter& rewriter, const Node& node) {
  if (const auto* concat = node.as<op::Concat>()) {
    Values parts = node.operands;
    std::erase_if(parts, isEmpty);
    return rewriter.concat(parts, concat->axis);
  }
  if (const auto* pad = node.as<op::Pad>())
    return rewriter.broadcast(rewriter.constant(pad->value), node.results[0].shape);
  if (node.as<op::Scatter>()) return node.operands[0];
  if (!epilogueOf(node.op)) return {};
  Combiner combiner = Combiner::Add;
  if (const auto* reduce = node.as<op::Reduce>()) combiner = reduce->combiner;
  if (const auto* reduce = node.as<op::ReduceWindow>()) combiner = reduce->combiner;
  return applyEpilogue(rewriter, node, rewriter.constant(identityOf(combiner, computedType(node))));
}

}  // namespace

Graph removeEmptyTensors(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    Values results = node.allResults();
    if (node.as<op::Constant>()) return {};
    if (std::ranges::any_of(results, isEmpty)) {
      for (Value& result : results) {
        if (isEmpty(result)) result = rewriter.constant(Tensor(result.type(), {}));
      }
      return results;
    }
    return std::ranges::any_of(node.operands, isEmpty) ? withoutEmptyOperands(rewriter, node) : Value();
  });
}

}  // namespace ingot::passes
