// Keeps one of each set of equal nodes, constants included.
//
//   a = map(x) { exp(x) }
//   b = map(x) { exp(x) }        ->    a = map(x) { exp(x) }
//   y = concat(a, b, axis=0)           y = concat(a, a, axis=0)
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph mergeDuplicates(const Graph& graph);

}  // namespace ingot::passes
