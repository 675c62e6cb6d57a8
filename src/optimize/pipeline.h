#pragma once

#include <functional>
#include <string_view>

#include "graph/graph.h"

namespace ingot {

struct OptimizeOptions {
  bool removeDeadChannels = true;
  /// Sees the graph after each pass.
  std::function<void(std::string_view pass, const Graph&)> afterPass;
  /// The result then has the same nodes for any training of the model, and differs only within sealed tensors.
  bool sealWeights = false;
  bool ringStates = false;
  /// Weights in blocks become floats, as the quantiser needs them.
  bool expandBlocks = false;
  bool tieEmbeddings = true;
};

/// Runs every pass, and verifies the graph after each. Inputs, outputs and state keep their names, order and types.
Graph optimize(Graph graph, const OptimizeOptions& options = {});

}  // namespace ingot
