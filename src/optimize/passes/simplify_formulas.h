// Tidies each map and epilogue: it reads through broadcasts, shrinks constants that repeat along an axis, turns uniform
// ones into literals, computes now the parts that only constants feed, and applies the identities of algebra.h.
//
//   b = broadcast(s, shape=[8, 4])
//   y = map() { pow(x, float32[8, 4] {2}) * b * 1 }    ->    y = map(x, s) { x * x * s }
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph simplifyFormulas(const Graph& graph);

}  // namespace ingot::passes
