// Moves a reshape past a map, so that the map meets a producer that it can be fused with.
//
//   p = matmul(a, w)                           p = matmul(a, w)
//   r = reshape(p, shape=[2, 3, 4])      ->    m = map(p) { max(p, 0) }
//   y = map(r) { max(r, 0) }                   y = reshape(m, shape=[2, 3, 4])
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph sinkReshapes(const Graph& graph);
/// The same for a map to meet a broadcast, which it can then read through. For the maps that fusion has left.
Graph sinkReshapesOfBroadcasts(const Graph& graph);

}  // namespace ingot::passes
