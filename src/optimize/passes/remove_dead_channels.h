// Stops computing the channels that are the same for every input, and those that every reader weighs by zero.
//
//   a = matmul(x, int8[8, 16] {...}) { ... }        # Eight columns always give -128.
//   y = matmul(a, int8[16, 4] {...}) { acc + b }
//   ->
//   a = matmul(x, int8[8, 8] {...}) { ... }
//   y = matmul(a, int8[8, 4] {...}) { acc + b' }    # b' includes what the eight contributed.
//
// A constant channel stays if it feeds a padded filter and is not that filter's zero point, because its contribution
// differs at the borders. For floats, a zero weight counts as no term; a NaN in a layer's input still reaches all the
// outputs through the channels that stay.
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph removeDeadChannels(const Graph& graph);

}  // namespace ingot::passes
