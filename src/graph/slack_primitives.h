// The slack of each primitive that has no body; see slack.h.
#pragma once

#include <vector>

#include "graph/builder.h"

namespace ingot {

/// `slack` is a float64 of the value's shape, or null where it would be all zeros.
struct Uncertain {
  Value value;
  Value slack;
};

using Uncertains = std::vector<Uncertain>;

bool anySlack(const Uncertains& x);
Value slackOrZeros(GraphBuilder& builder, const Uncertain& x);

/// The slack of `y`, the first result of `op` on `x`, or null. `op` is no map or slide, and its epilogue does nothing.
Value slackOfPrimitive(GraphBuilder& builder, const Op& op, const Uncertains& x, Value y, double tolerance);

}  // namespace ingot
