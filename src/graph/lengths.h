// A run-time length is an int32 scalar of the graph. `op::Mask` says where one applies.
#pragma once

#include <string>

#include "graph/builder.h"

namespace ingot {

/// The scalar `x`, but the inference fails with status 1 unless the bool `holds` does.
Value failUnless(GraphBuilder& builder, Value holds, Value x);

/// The length, but the inference fails unless it is in the range.
Value checkedLength(GraphBuilder& builder, Value length, LengthRange range);

/// Adds an input, and checks it.
Value addLengthInput(GraphBuilder& builder, std::string name, LengthRange range);

/// For a graph that was built anew: its ports and states vary as those of the same names did.
void copyVaryingAxes(const Graph& from, Graph& to);

}  // namespace ingot
