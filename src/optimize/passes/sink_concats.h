// Applies a map to each part of a concatenation, if all the parts have a producer that it can be fused with.
//
//   c = concat(a, b, axis=3)            p = map(a) { max(a, 0) }
//   y = map(c) { max(c, 0) }      ->    q = map(b) { max(b, 0) }
//                                       y = concat(p, q, axis=3)
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph sinkConcats(const Graph& graph);

}  // namespace ingot::passes
