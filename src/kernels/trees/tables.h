// A forest as arrays of narrow integers.
#pragma once

#include <optional>

#include "kernels/trees/keys.h"

namespace ingot {

/// Each distinct leaf as `width` weights: one for every target, or else only those beside their `targets`.
struct LeafTables {
  int64_t width = 1;
  Tensor weights;
  std::optional<Tensor> targets;
};

/// A split is four numbers: its bound, its key, its low child and its high child. A positive child is the distance to
/// a later split. Any other is a leaf, and the negative of its number from the tree's first leaf.
struct TreeTables {
  static constexpr int64_t fields = 4;

  /// Either one table with the four numbers side by side, in which distances count numbers; or three, each of its own
  /// narrowest type, with the bounds, the keys and the pairs of children, in which distances count splits.
  std::vector<Tensor> splits;
  Tensor firstSplits;
  /// Absent if all trees number their leaves alike.
  std::optional<Tensor> firstLeaves;
  LeafTables leaves;
  /// The most splits on the way to a leaf.
  int64_t depth = 0;
};

TreeTables tabulateTrees(const Forest& forest, const TreeKeys& keys, DType dtype, bool sideBySide);

}  // namespace ingot
