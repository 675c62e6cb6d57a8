// Where only a slice of a result is used, computes only that slice.
//
//   p = matmul(a, float32[8, 24] {...})
//   m = map(p) { tanh(p) }                   ->    p = matmul(a, float32[8, 12] {...})
//   y = slice(m, shape=[1, 12])                    y = map(p) { tanh(p) }
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph hoistSlices(const Graph& graph);

}  // namespace ingot::passes
