// Shrinks each node to the box around all that is read of it, back through windows, branches that rejoin, and views.
//
//   c = conv(x, float32[1, 3, 4, 4] {...})                   part = slice(x, starts=[0, 0, 90, 0], shape=[1, 1, 10, 4])
//   y = slice(c, starts=[0, 0, 90, 0], shape=[1, 1, 8, 4])   ->    y = conv(part, float32[1, 3, 4, 4] {...})
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph cropResults(const Graph& graph);

}  // namespace ingot::passes
