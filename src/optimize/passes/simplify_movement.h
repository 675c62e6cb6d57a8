// Merges and cancels reshapes, transposes, slices, broadcasts, pads and concatenations.
//
//   c = concat(a, b, axis=0)                          # Of 4 and 4 elements.
//   d = slice(c, starts=[5], shape=[3])
//   y = slice(d, steps=[2], shape=[2])        ->    y = slice(b, starts=[1], steps=[2], shape=[2])
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph simplifyMovement(const Graph& graph);

}  // namespace ingot::passes
