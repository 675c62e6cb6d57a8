#pragma once

#include "graph/graph.h"

namespace ingot {

/// The size of the constants and the decision trees, with those in bodies.
int64_t weightBytesOf(const Graph& graph);

}  // namespace ingot
