// Turns a float division by a constant into a multiplication.
//
//   y = map(x) { x / 5 }    ->    y = map(x) { x * 0.2 }
//
// The product may differ in its last bit, so a quotient stays if it goes on to be rounded or compared, as in
// quantising.
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph replaceDivision(const Graph& graph);

}  // namespace ingot::passes
