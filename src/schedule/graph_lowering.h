#pragma once

#include "graph/graph.h"
#include "schedule/row_ports.h"

namespace ingot {

/// Fills in a program's placeholders and steps. Each computed value gets a buffer of its own or a part of a larger one;
/// reshapes, transposes, slices and broadcasts become views, and cost a copy only if a kernel cannot read them.
void lowerGraph(const Graph& graph, const RowPortNames& byRows, ProgramBuilder& builder);

}  // namespace ingot
