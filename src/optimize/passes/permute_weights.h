// Moves a transpose that only reorders the terms of a matrix product, or only its columns, into the constant filter.
// The first is what is left where a channels-first model flattens its features.
//
//   t = transpose(x, permutation=[0, 3, 1, 2])
//   f = reshape(t, shape=[1, 256])                ->    f = reshape(x, shape=[1, 256])
//   y = matmul(f, w)                                    y = matmul(f, w')    # w with its rows reordered
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph permuteWeights(const Graph& graph);

}  // namespace ingot::passes
