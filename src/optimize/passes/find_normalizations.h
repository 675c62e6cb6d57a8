// Recognises a layer or RMS normalisation that the model spells out, once its reductions have their epilogues.
//
//   m = reduce(x, combiner=add, axes=[1]) { acc / 8 }
//   d = map(x, m) { x - m }
//   q = map(d) { d * d }                                              ->    y = normalize(x, axis=1, epsilon=0.001)
//   s = reduce(q, combiner=add, axes=[1]) { sqrt(acc / 8 + 0.001) }
//   y = map(d, s) { d / s }
//
// TensorFlow writes it as x * k + (shift - m * k), where k = scale / s. Either way every result hangs on the sums, and
// moves by no more than another order of their terms could move it.
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph findNormalizations(const Graph& graph);

}  // namespace ingot::passes
