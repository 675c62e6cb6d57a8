// Spares later passes and kernels from tensors without elements. Those that remain are constants, ports, or operands of
// a loop, a branch, or a gather that always fails.
//
//   input e: float32[0]
//   y = concat(e, x, e, axis=0)        ->    y = x
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph removeEmptyTensors(const Graph& graph);

}  // namespace ingot::passes
