// Merges nested concatenations, rejoins adjacent slices, takes slices from the parts, and sees padding for what it is.
//
//   c = concat(a, b, axis=0)                    # Of 4 and 4 elements.
//   s = slice(c, starts=[5], shape=[3])               ->    s = slice(b, starts=[1], shape=[3])
//   y = concat(float32[2] {0}, s, axis=0)                   y = pad(s, before=[2])
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph simplifyConcats(const Graph& graph);

}  // namespace ingot::passes
