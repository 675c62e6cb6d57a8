// Folds the scales and shifts that start the epilogue of a float product, such as a batch normalisation, into the
// filter and one bias.
//
//   y = conv(x, w) { max((acc + b) * scale + shift, 0) }    ->    y = conv(x, w') { max(acc + b', 0) }
//
// Unless the sum rounds anyway (see last_places.h), only what is exact is folded: powers of two, and a single shift.
// Two shifts stay apart if one would drown the other, as 1 does an epsilon, or if they cancel. A filter that is
// compressed or shared, or in which a weight would overflow or underflow, leaves the scale in the epilogue.
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph foldScales(const Graph& graph);

}  // namespace ingot::passes
