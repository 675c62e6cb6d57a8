#pragma once

#include <functional>
#include <vector>

#include "graph/graph.h"

namespace ingot::passes {

using Pass = Graph (*)(const Graph&);

/// Runs the pass on every body, innermost first, and then on the graph itself.
Graph runEverywhere(const std::function<Graph(const Graph&)>& pass, const Graph& graph);

/// Whether it is a custom operator or has one in a body, so that its results are not all that it brings about.
bool callsApplication(const Node& node);

/// Whether a pass has given back the very nodes that it was given.
bool isUnchanged(const Graph& before, const Graph& after);

/// The kinds of the nodes and how they are joined, in bodies too: a cheap way to see that passes have settled.
std::vector<int> outlineOf(const Graph& graph);

}  // namespace ingot::passes
