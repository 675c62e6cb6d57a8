// Makes a map part of the epilogue of the last producer that has no other user.
//
//   a = conv(x, v)                             a = conv(x, v)
//   b = conv(x, w)                       ->    y = conv(x, w, a) { max(a + acc, 0) }
//   y = map(a, b) { max(a + b, 0) }
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph fuseEpilogues(const Graph& graph);
/// Leaves out the maps that widen the element type, which may yet be fused with their users instead.
Graph fuseNarrowingEpilogues(const Graph& graph);

}  // namespace ingot::passes
