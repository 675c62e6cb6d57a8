#pragma once

#include "graph/graph.h"

namespace ingot::passes {

/// Where a table of embeddings is, transposed, also the filter of a product, has both read one constant. It holds
/// panels of the filter's columns: the product takes them as a batch of matrices, in place, and the lookup gathers a
/// column.
Graph tieEmbeddings(const Graph& graph);

}  // namespace ingot::passes
