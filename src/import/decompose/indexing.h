// Indexing by coordinates, which run along the last axis of `indices`. A coordinate outside its own axis makes the
// inference fail, even where the position that it stands for would lie within the data.
#pragma once

#include <optional>

#include "graph/builder.h"

namespace ingot {

/// Adds the extent to a negative index. There is one extent, or one for each position on the last axis.
Value wrapNegativeIndices(GraphBuilder& builder, Value indices, const Dims& extents);

/// result[b, j, i] = data[b, indices[b, j, :], i], where `b` spans the first `batchAxes` axes.
Value gatherNd(GraphBuilder& builder, Value data, Value indices, int batchAxes = 0);

/// A copy of `data` in which, for j in order, data[indices[j, :], i] is combined with or replaced by updates[j, i].
Value scatterNd(GraphBuilder& builder, Value data, Value indices, Value updates, std::optional<Combiner> combiner = {});

}  // namespace ingot
