// Finds attention in an optimised graph: a product, a softmax of its rows, and a product with those.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "kernels/attention/row_formula.h"

namespace ingot {

/// result(weights(softmax(scores(queries x keys))) x values), all in float32.
struct Attention {
  /// From the first product to the second. Each is the only user of the one before.
  std::vector<const Node*> nodes;
  RowFormula scores;
  RowFormula weights;
  RowFormula result;

  Value queries() const { return nodes.front()->operands[0]; }
  Value keys() const { return nodes.front()->operands[1]; }
  Value values() const { return nodes.back()->operands[1]; }
  std::vector<std::string> sources() const;
};

/// Those that one kernel should compute; none without vectors and caches. `order` has the nodes that are computed, each
/// after its operands, and `isFree` says which may become part of such a kernel.
std::vector<Attention> findAttention(const Graph& graph, std::span<const Node* const> order,
                                     const std::function<bool(const Node&)>& isFree, const KernelOptions& options);

}  // namespace ingot
