#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace ingot {

/// Element i along an axis of a result reads, along this axis of an operand, `span` elements from i * stride on.
struct Reach {
  int axis = 0;
  int64_t stride = 1;
  int64_t span = 1;
};

/// By operand; nothing for one that is the same for all the elements.
using Reaches = std::vector<std::optional<Reach>>;

/// Nothing unless the same primitive, on slices of its operands, gives any slice of its results along the axis.
std::optional<Reaches> reachesAlong(const Node& node, int axis);

}  // namespace ingot
