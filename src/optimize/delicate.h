// A float is delicate if its last bit can make a large difference, because it goes on to be rounded or compared.
// Rewrites that round differently keep away from such values.
#pragma once

#include <unordered_set>
#include <vector>

#include "graph/graph.h"

namespace ingot::passes {

/// By `Expr::identity`.
using Parts = std::unordered_set<const void*>;

Parts delicateParts(const Expr& expr, bool delicateResult);
/// By node id. The factors of a sum are never delicate, since its last bit is uncertain anyway.
std::vector<bool> delicateNodes(const Graph& graph);

}  // namespace ingot::passes
