// Merges and cancels reshapes, transposes, slices, broadcasts and pads.
//
//   p = pad(x, before=[4])
//   s = slice(p, starts=[5], shape=[3])       ->    y = slice(x, starts=[1], steps=[2], shape=[2])
//   y = slice(s, steps=[2], shape=[2])
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph simplifyMovement(const Graph& graph);

}  // namespace ingot::passes
