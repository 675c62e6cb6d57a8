#include "optimize/passes/swap_factors.h"

#include <utility>

#include "graph/sparsity.h"
#include "optimize/formula.h"

namespace ingot::passes {

Graph swapFactors(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (!node.as<op::MatMul>() || !hasPlainEpilogue(node) || node.operands[1].stored()) return {};
    Product product = productOf(node);
    const Tensor* matrix = node.operands[0].constant();
    const int rank = node.results[0].rank();
    if (!matrix || elementCount({matrix->shape().begin(), matrix->shape().end() - 2}) != 1 ||
        !isMostlyZero(*matrix, product.inputZero)) {
      return {};
    }
    Dims turn = identityPermutation(rank);
    std::swap(turn[rank - 2], turn[rank - 1]);
    std::swap(product.inputZero, product.filterZero);
    const Value filter = rewriter.folded(rewriter.transpose(node.operands[0], turn));
    return rewriter.transpose(rewriter.matmul(rewriter.transpose(node.operands[1], turn), filter, product), turn);
  });
}

}  // namespace ingot::passes
