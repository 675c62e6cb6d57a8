#pragma once

#include <string>
#include <string_view>

#include "graph/graph.h"

namespace ingot {

/// `parseGraph` reads this back as an equal graph.
std::string toString(const Graph& graph);
std::string toString(const Expr& expr);

/// A mistake is refused as `Invalid`, with its line.
Graph parseGraph(std::string_view text);

}  // namespace ingot
