// Lets each primitive that works in any order of axes use the order that needs the fewest bytes transposed. Between two
// convolutions that is channels last, and the transposes around them cancel.
//
//   a = transpose(x, permutation=[0, 3, 1, 2])
//   b = reduce_window(a, combiner=max, size=[1, 1, 2, 2])
//   y = transpose(b, permutation=[0, 2, 3, 1])
//   ->
//   y = reduce_window(x, combiner=max, size=[1, 2, 2, 1])
//
// A transpose that is left, and moves only axes of extent 1, becomes a reshape.
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph moveTransposes(const Graph& graph);

}  // namespace ingot::passes
