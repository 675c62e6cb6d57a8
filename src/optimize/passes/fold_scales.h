// Folds the scales and shifts that start a float epilogue, such as a batch normalisation, into the filter and one bias.
//
//   y = conv(x, w) { max((acc + b - mean) * scale + shift, 0) }    ->    y = conv(x, w') { max(acc + b', 0) }
//
// A filter that is compressed or shared stays as it is, and the epilogue starts with one scale and one bias. In other
// formulas too, a longer chain of scales and shifts becomes one of each.
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph foldScales(const Graph& graph);

}  // namespace ingot::passes
