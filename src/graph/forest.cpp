#include "graph/forest.h"

#include <cmath>

#include "support/error.h"

namespace ingot {
namespace {

void checkSplits(const Tree& tree, DType dtype, int64_t features) {
  if (tree.splits.empty()) invalid("it has no split");
  for (int64_t i = 0; i < std::ssize(tree.splits); ++i) {
    const Tree::Split& split = tree.splits[i];
    if (split.feature < 0 || split.feature >= features) invalid("there is no feature {}", split.feature);
    if (Scalar::ofReal(dtype, split.threshold).real() != split.threshold)
      invalid("{} is no threshold for {}", split.threshold, nameOf(dtype));
    for (const int32_t child : {split.low, split.high}) {
      const bool exists = child < 0 ? ~child < std::ssize(tree.leaves) : child > i && child < std::ssize(tree.splits);
      if (!exists) invalid("a child of split {} is neither a later split nor a leaf", i);
    }
  }
}

void checkLeaf(const Tree::Leaf& leaf, int64_t targets) {
  int64_t previous = -1;
  for (const auto& [target, weight] : leaf) {
    if (target <= previous || target >= targets) invalid("a leaf's targets must rise, and stay below {}", targets);
    if (std::isnan(weight)) invalid("a weight is NaN");
    previous = target;
  }
}

}  // namespace

int64_t Forest::splitCount() const {
  int64_t count = 0;
  for (const Tree& tree : trees) count += std::ssize(tree.splits);
  return count;
}

int64_t Forest::bytes(DType dtype) const {
  constexpr int64_t indexBytes = sizeof(int32_t);
  int64_t total = splitCount() * (sizeOf(dtype) + 3 * indexBytes);
  for (const Tree& tree : trees) {
    for (const Tree::Leaf& leaf : tree.leaves) total += std::ssize(leaf) * (sizeOf(dtype) + indexBytes);
  }
  return total;
}

void checkForest(const Forest& forest, DType dtype, int64_t features) {
  if (forest.trees.empty() || forest.targets < 1) invalid("it needs a tree and a target");
  for (size_t i = 0; i < forest.trees.size(); ++i) {
    withContext(fmt::format("tree {}", i), [&] {
      checkSplits(forest.trees[i], dtype, features);
      for (const Tree::Leaf& leaf : forest.trees[i].leaves) checkLeaf(leaf, forest.targets);
    });
  }
}

}  // namespace ingot
