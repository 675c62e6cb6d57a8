// Turns a float division by a constant into a multiplication, where the reciprocal is exact or its rounding is absorbed
// (see last_places.h).
//
//   a = map(x) { x / 4 }             a = map(x) { x * 0.25 }
//   b = map(x) { x / 5 }       ->    b = map(x) { x * 0.2 }
//   y = conv(b, trained)             y = conv(b, trained)
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph replaceDivision(const Graph& graph);

}  // namespace ingot::passes
