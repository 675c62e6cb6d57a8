// What makes a bundle updatable. All that a training may change is put under seal, so later passes and kernels see no
// values to depend on: see `Seal` in graph/tensor.h. Unlike other passes, these two see to the bodies themselves.
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

/// Seals every constant, table and initial state, and the literals that may stem from scales. Indices stay known.
///
///   int8(clamp(rescale_twice(x - 3, 1500000000, -1) + 5, -128, 127))
///     becomes   int8(clamp(rescale_twice(x - SEALED, SEALED, SEALED) + SEALED, -128, 127))
///
/// A product's input zero point stays an attribute only beside a sealed filter, whose kernels store it with the
/// weights.
Graph sealWeights(const Graph& graph);

/// A quantised tensor is padded with its zero point. Where no window has taken that over, a concatenation does; and
/// beyond a run-time length, a selection.
Graph sealPadding(const Graph& graph);

}  // namespace ingot::passes
