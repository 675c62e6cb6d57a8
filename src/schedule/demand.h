// Which part of each value is read, found backwards from the masks. Whatever it does not follow is read whole, so the
// graph passes need know nothing of lengths.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "kernels/bounded/bounded.h"

namespace ingot {

/// The same nodes, but each length is computed as early as it can be, so that more nodes can be bounded by it.
std::vector<const Node*> withLengthsFirst(std::vector<const Node*> order);

class Demand {
 public:
  /// `order` has the nodes that are computed, each after its operands.
  Demand(const Graph& graph, std::span<const Node* const> order);

  /// Its lengths may be computed later than the value is.
  Prefixes of(Value value) const;
  /// Null for a node that its ordinary kernel computes whole.
  const Workload* workloadOf(const Node& node) const;
  /// Whether it is a mask of whose fill nothing is read.
  bool isIdle(const Node& node) const { return node.as<op::Mask>() && !workloadOf(node); }

 private:
  void read(Value value, const Prefixes& prefixes);
  /// What is read of the results, as far as the node can know it when it runs.
  Prefixes knownTo(const Node& node) const;

  void visit(const Node& node);
  bool passThroughMovement(const Node& node);
  void passThroughMask(const Node& node, const op::Mask& mask);
  void passThroughAppend(const Node& node, int axis);
  void passThroughKernel(const Node& node);

  std::unordered_map<const Node*, size_t> positions_;
  std::unordered_map<Value, Prefixes> read_;
  std::unordered_map<const Node*, Workload> workloads_;
};

}  // namespace ingot
