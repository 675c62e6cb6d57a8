#pragma once

#include <functional>
#include <vector>

#include "graph/graph.h"

namespace ingot {

/// A loop's body, or both sides of a branch; none for any other node.
std::vector<const Graph*> bodiesOf(const Node& node);

/// For a node with an epilogue: the type of what that is applied to.
DType computedType(const Node& node);

/// In order, each node before those of its bodies.
void forEachNode(const Graph& graph, const std::function<void(const Node&)>& visit);

/// As an operand, an output or a state's next value. It takes a walk through all the nodes.
int64_t countUses(const Graph& graph, Value value);

/// By node id.
using NodeSet = std::vector<bool>;

/// Adds all that the nodes depend on.
void addOperands(const Graph& graph, NodeSet& nodes);

/// Those that an output or a state depends on.
NodeSet neededNodes(const Graph& graph);

}  // namespace ingot
