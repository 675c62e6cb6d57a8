#pragma once

#include "graph/graph.h"

namespace ingot::passes {

/// Turns each `BlockMatMul` into a `MatMul` of floats, whose input is not rounded.
Graph expandBlocks(const Graph& graph);

}  // namespace ingot::passes
