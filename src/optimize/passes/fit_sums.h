// Replaces a quantised sum or difference of two 8-bit values by two products and a shift, where a search finds
// constants that give the same result for every pair of values.
//
//   y = map(a, b) { int8(clamp(rescale_twice(rescale_twice(int32(a) << 20, ...) + ..., ...), -128, 127)) }
//     ->    y = map(a, b) { int8(clamp(int32(a) * 1681743 + int32(b) * 2412809 + 2097151 >> 22, -128, 127)) }
//
// The terms may also be floats, where a model spells out its quantisation.
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph fitSums(const Graph& graph);

}  // namespace ingot::passes
