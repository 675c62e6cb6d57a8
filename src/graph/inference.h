#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

namespace ingot {

/// The types of a primitive's results. Operands or attributes that break its rules are refused as `Invalid`.
std::vector<TensorType> inferTypes(const Op& op, std::span<const Value> operands);

}  // namespace ingot
