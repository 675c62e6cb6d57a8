// Where only a few of the rows that a loop collects are read, carries those rows instead, and drops the trips after the
// last one that matters.
//
//   h, all = loop(h0, trips=50, carried=1) { ... output next, next }         h = loop(h0, trips=50, carried=1) { ... }
//   y = slice(all, starts=[49, 0], shape=[1, 32])                       ->   y = reshape(h, shape=[1, 32])
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph trimLoops(const Graph& graph);

}  // namespace ingot::passes
