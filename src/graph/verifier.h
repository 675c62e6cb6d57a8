#pragma once

#include "graph/graph.h"

namespace ingot {

/// Checks all that graph.h and ops.h promise, in bodies too. A broken promise is an `Internal` error.
void verify(const Graph& graph);

}  // namespace ingot
