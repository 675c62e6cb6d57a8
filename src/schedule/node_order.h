#pragma once

#include <vector>

#include "graph/graph.h"

namespace ingot {

/// The nodes that the outputs and states need, each after its operands.
std::vector<const Node*> orderNodes(const Graph& graph);

}  // namespace ingot
