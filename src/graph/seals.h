// What is computed from a sealed tensor is sealed too.
#pragma once

#include <optional>
#include <span>

#include "graph/graph.h"

namespace ingot {

std::optional<Seal> sealOfResult(const Expr& expr, std::span<const Tensor> arguments);
/// A node that only moves the elements of one tensor keeps its bounds.
std::optional<Seal> sealOfResult(const Node& node, std::span<const Tensor> operands);

}  // namespace ingot
