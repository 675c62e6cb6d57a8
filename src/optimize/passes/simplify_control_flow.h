// Inlines a branch whose condition is known and a loop of at most one trip. For the others, it moves constants into the
// body, and drops the parameters and results that nobody uses.
//
//   y = if(bool[] {true}, x) {
//     input a: float32[4]
//     b = map(a) { -a }              ->    y = map(x) { -x }
//     output b
//   } else { ... }
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph simplifyControlFlow(const Graph& graph);

}  // namespace ingot::passes
