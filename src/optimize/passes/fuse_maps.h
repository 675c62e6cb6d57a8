// Inlines a map into its users' formulas if they all end up in one node, so that no element is computed twice.
//
//   a = map(x) { x + 1 }
//   s = map(a) { sigmoid(a) }        ->    y = map(x) { t0 = x + 1; t0 * sigmoid(t0) }
//   y = map(a, s) { a * s }
//
// A cheap map that widens its operand, as dequantising does, is inlined into any number of nodes.
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph fuseMaps(const Graph& graph);

}  // namespace ingot::passes
