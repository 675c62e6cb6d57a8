#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

namespace ingot {

/// A node that computes something, as far as the order of nodes is concerned.
struct NodeTask {
  const Node* node = nullptr;
  std::vector<int> storages;
  /// The storage of its result, and those of operands that the result may overwrite if nothing needs them later.
  int result = 0;
  std::vector<int> overwritable;
  int predecessors = 0;
  std::vector<int> successors;
};

/// Memory that lives from the first to the last task that uses it. Views share their operand's, and the parts of a
/// concatenation its result's.
struct Storage {
  int64_t bytes = 0;
  /// Counting the caller, if it reads the storage afterwards.
  int users = 0;
  bool isInput = false;
};

struct StorageUses {
  std::vector<NodeTask> tasks;
  std::vector<Storage> storages;
};

/// `nodes` are in an order in which they can run, and so are the tasks.
StorageUses findStorageUses(const Graph& graph, std::span<const Node* const> nodes, bool portsLieApart);

}  // namespace ingot
