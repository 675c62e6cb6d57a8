#pragma once

#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace ingot {

/// Which convolutions and matrix products of some graphs have the same constant filter. A kernel packs its filter to
/// suit its input's shape, so such nodes must agree on a packing if the filter is to be stored once.
class SharedFilters {
 public:
  /// The graph must outlive this.
  void add(const Graph& graph);

  /// One node for each shape of input that the node's filter meets, the same for all of them; none if there is only
  /// one.
  std::span<const Node* const> usesOf(const Node& node) const;

 private:
  /// The primitive, the input's element type, and the hash of the filter.
  using Key = std::tuple<size_t, DType, size_t>;

  std::map<Key, std::vector<const Node*>> uses_;
  std::unordered_map<const Node*, Key> keys_;
};

}  // namespace ingot
