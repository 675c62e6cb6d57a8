// Decision trees in one normal form: every test is `feature <= threshold`.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "graph/ops.h"

namespace ingot {

struct Tree {
  /// A child is a later split of the same tree, or else, if negative, the leaf `~child`. Splits may share a child.
  struct Split {
    int32_t feature = 0;
    /// Never NaN, and exact in the features' type.
    double threshold = 0;
    /// Where a feature that is NaN goes.
    bool missingIsLow = false;
    int32_t low = -1;
    int32_t high = -1;
  };

  struct Vote {
    int32_t target = 0;
    /// Never NaN.
    double weight = 0;

    auto operator<=>(const Vote&) const = default;
  };

  /// By rising target.
  using Leaf = std::vector<Vote>;

  /// The first is the root.
  std::vector<Split> splits;
  std::vector<Leaf> leaves;
};

struct Forest {
  int64_t targets = 1;
  Combiner combiner = Combiner::Add;
  std::vector<Tree> trees;

  int64_t splitCount() const;
  /// As plain arrays of the features' type and of int32 would hold it.
  int64_t bytes(DType dtype) const;
};

/// Refuses a forest that breaks one of the rules above, for rows of that many features.
void checkForest(const Forest& forest, DType dtype, int64_t features);

}  // namespace ingot
