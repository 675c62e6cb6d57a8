// Float16 is a storage type of ports, states, weights and explicit casts. Between nodes, values keep float32's range.
#pragma once

#include "graph/graph.h"

namespace ingot {

/// A cast that the model asks for. One to float16 ends in a bitcast, which marks it as not to be widened.
Expr explicitCast(DType dtype, const Expr& x);

/// Computes in float32 all that the importers, which follow the model's types, compute in float16. Stored values that
/// are only moved, such as the rows of an embedding table, stay as they are.
Graph widenFloat16(Graph graph);

}  // namespace ingot
