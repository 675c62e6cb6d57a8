#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace ingot {

/// What a product's kernel must do for its filter to be stored once.
struct FilterSharing {
  /// The nodes that are to pack it alike: one for each shape of input that it meets in several graphs, the same for all
  /// of them; none if there is only one.
  std::span<const Node* const> uses;
  /// Its products differ in their biases, zero points or scales, so those must be stored apart from the weights.
  bool constantsDiffer = false;
};

/// Which convolutions and matrix products of some graphs have the same constant filter. A kernel packs its filter to
/// suit its input's shape, so such nodes must agree on a packing if the filter is to be stored once.
class SharedFilters {
 public:
  /// The graph must outlive this.
  void add(const Graph& graph);

  /// Nothing unless the node is a product with a constant filter.
  std::optional<FilterSharing> sharingOf(const Node& node) const;

 private:
  /// The primitive, the input's element type, and the hash of the filter.
  using Key = std::tuple<size_t, DType, size_t>;

  struct Filter {
    std::vector<const Node*> uses;
    bool constantsDiffer = false;
  };

  int graphs_ = 0;
  std::map<Key, Filter> filters_;
  std::unordered_map<const Node*, Key> keys_;
};

}  // namespace ingot
