#pragma once

#include <vector>

#include "graph/graph.h"

namespace ingot {

/// The nodes that the outputs and states need, each after its operands. They keep the graph's order unless a search,
/// bounded by steps, finds one with fewer bytes live at its peak. With `portsLieApart`, inputs and outputs do not
/// count.
std::vector<const Node*> orderNodes(const Graph& graph, bool portsLieApart);

}  // namespace ingot
