#pragma once

#include <string>

#include "graph/graph.h"

namespace ingot {

/// A box for each node, with its attributes, formula and sources, and a cluster for each body.
std::string toGraphviz(const Graph& graph);

}  // namespace ingot
