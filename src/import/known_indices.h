#pragma once

#include "graph/graph.h"

namespace ingot {

/// Refuses a model whose every inference would fail, since constants alone put one of its indices out of range.
/// A body may never run, so its indices are left for the bundle to check, as are very long lists.
void checkKnownIndices(const Graph& graph);

}  // namespace ingot
