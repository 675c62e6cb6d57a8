// Computes now what constants alone decide.
//
//   c = int32[2] {1, 2}          ->    d = int32[2] {2, 4}
//   d = map(c) { c * 2 }
//
// A large result that is cheap to make from little data, such as a broadcast or an iota, is left to run time, unless it
// is a filter or a list of indices.
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph foldConstants(const Graph& graph);

}  // namespace ingot::passes
