// The reasons for which a pass may round otherwise than the model wrote. Without one, it may not: the author may count
// on 255 / 255 being 1, and any later subtraction, comparison or rounding can turn a last place into the whole result.
#pragma once

#include <unordered_set>
#include <vector>

#include "graph/graph.h"

namespace ingot::passes {

/// Whether the node is a float convolution or matrix product whose sums are uncertain in the last places of their
/// terms, since each has several and the constant weights have too many digits for the products to be exact. Another
/// rounding of each term then changes nothing that could be relied on. That holds for trained filters, but not for one
/// that picks, counts or takes differences.
bool roundsAnyway(const Node& node);

/// By `Expr::identity`.
using Parts = std::unordered_set<const void*>;

/// Finds the floats that go nowhere but into products that round anyway, and only by steps that cannot magnify a last
/// place.
class AbsorbedRoundings {
 public:
  explicit AbsorbedRoundings(const Graph& graph);

  /// Those parts of `expr`, which is the node's expression or one that computes the same.
  Parts partsIn(const Node& node, const Expr& expr) const;

 private:
  std::vector<bool> operandsOf(const Node& node) const;

  std::vector<bool> absorbed_;  ///< By node id.
};

}  // namespace ingot::passes
