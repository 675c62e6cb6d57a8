#pragma once

#include "graph/graph.h"

namespace ingot {

/// Without the inputs on which no output or state depends. No pass does this, since it changes the graph's interface.
Graph dropUnusedInputs(Graph graph);

}  // namespace ingot
