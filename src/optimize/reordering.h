// The primitives that work just as well on transposed operands:
//   transpose(op(x...), resultOrder(node, order)) = reordered(op, order)(transpose(x, order)...)
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

/// How many of the first operands are transposed; 0 if the primitive depends on the order of its axes.
int countReorderedOperands(const Node& node);
Op reordered(Op op, const Dims& order);
Dims resultOrder(const Node& node, const Dims& order);

}  // namespace ingot::passes
