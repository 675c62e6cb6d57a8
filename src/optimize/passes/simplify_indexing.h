// Turns gathers and scatters with regular constant indices into slices, which need no copy and no index check.
//
//   y = gather(x, int32[3] {1, 3, 5}, axis=0)    ->    y = slice(x, starts=[1], steps=[2], shape=[3])
//
//   y = scatter(x, int32[2] {0, 1}, u)           ->    rest = slice(x, starts=[2], shape=[6])
//                                                      y = concat(u, rest, axis=0)
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph simplifyIndexing(const Graph& graph);

}  // namespace ingot::passes
