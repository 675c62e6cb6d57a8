// Replaces a costly function of one 8-bit value by a table of its 256 results.
//
//   y = map(q) { int8(tanh(float32(q) * 0.1) * 127) }    ->    y = map(q) { lookup(int8[256] {...}, int32(q) + 128) }
//
// A few integer operations, as in requantising, stay: they vectorise, and a lookup does not.
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph tabulate(const Graph& graph);

}  // namespace ingot::passes
