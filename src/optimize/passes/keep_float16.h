#pragma once

#include "graph/graph.h"

namespace ingot::passes {

/// Where the model casts float16 weights to float32, has products and lookups read them as they are stored.
Graph keepFloat16(const Graph& graph);

}  // namespace ingot::passes
