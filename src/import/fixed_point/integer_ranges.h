#pragma once

#include "graph/builder.h"
#include "graph/value_range.h"

namespace ingot::fixed_point {

/// What the nodes that compute an integer tensor show of its elements, such as a sum's length and weights.
ValueRange rangeOfIntegers(GraphBuilder& builder, Value x);

}  // namespace ingot::fixed_point
