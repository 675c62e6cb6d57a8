// The cost model, for kernels that are plain loops over elements.
#pragma once

#include "graph/graph.h"
#include "target/cost_model.h"

namespace ingot {

/// The cycles for each element of a formula's result, without its loads and its store.
double cyclesPerElement(const Expr& formula, const Target& target);
/// Of reading and writing every element once.
double cyclesToMove(const TensorType& type, const Target& target);
/// Of reading the operands, summing them if the node does, and finishing and storing the results.
double estimateCycles(const Node& node, const Target& target);

}  // namespace ingot
