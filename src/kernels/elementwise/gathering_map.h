// A map that reads through gathers with constant indices, as a resize does, so that their results are never stored.
#pragma once

#include <memory>
#include <span>
#include <unordered_set>

#include "kernels/kernel.h"

namespace ingot {

/// The gathers that only such maps read, at once or through others of them. Each is part of its users' operator.
class FusedGathers {
 public:
  /// `order` has the nodes that are computed, each after its operands.
  FusedGathers(const Graph& graph, std::span<const Node* const> order, const Target& target);

  bool contains(const Node& node) const { return gathers_.contains(&node); }
  /// Whether one of them is an operand.
  bool feeds(const Node& node) const;

 private:
  std::unordered_set<const Node*> gathers_;
};

std::unique_ptr<Kernel> makeGatheringMapKernel(const Node& map, const FusedGathers& fused,
                                               const KernelOptions& options);

}  // namespace ingot
