#include "optimize/passes/expand_blocks.h"

#include "graph/block_weights.h"
#include "optimize/formula.h"

namespace ingot::passes {

Graph expandBlocks(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    const auto* product = node.as<op::BlockMatMul>();
    if (!product) return {};
    const Values& x = node.operands;
    const Value filter = rewriter.constant(expandedWeights(*product, *x[1].stored(), *x[2].stored(), *x[3].stored()));
    return addWithEpilogue(rewriter, op::MatMul{{}, product->epilogue}, {x[0], filter}, Formula::of(node));
  });
}

}  // namespace ingot::passes
