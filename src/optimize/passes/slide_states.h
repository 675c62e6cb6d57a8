// Finds the states that a model keeps by concatenating and slicing, so that each is shifted in place, once:
//
//   all = concat(past, x, axis=1)
//   next past = slice(all, starts=[0, 1, 0], shape=[1, 8, 4])
//   ->
//   rest, all = slide(past, x, axis=1, starts=[0], rows=9)
//   next past = rest
//
// It may also slice first. A dilated convolution is then given only the rows that it reads.
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph slideStates(const Graph& graph);
/// Those that nothing else reads become rings, which lose their dense layout and are not shifted at all.
Graph slideStatesIntoRings(const Graph& graph);

}  // namespace ingot::passes
