#include "kernels/trees/tables.h"

#include <algorithm>
#include <set>

#include "graph/tensor_buffer.h"
#include "kernels/trees/index_table.h"

namespace ingot {
namespace {

/// So many leaves can be numbered in a child of one byte.
constexpr size_t fewLeaves = 128;

bool hasFewDistinctLeaves(const Forest& forest) {
  std::set<Tree::Leaf> seen;
  for (const Tree& tree : forest.trees) {
    seen.insert(tree.leaves.begin(), tree.leaves.end());
    if (seen.size() > fewLeaves) return false;
  }
  return true;
}

int64_t depthOfTree(const Tree& tree) {
  Dims depths(tree.splits.size());
  const auto below = [&](int32_t child) { return child < 0 ? 0 : depths[child]; };
  for (size_t i = depths.size(); i-- > 0;)
    depths[i] = 1 + std::max(below(tree.splits[i].low), below(tree.splits[i].high));
  return depths[0];
}

LeafTables tabulateLeaves(const std::vector<const Tree::Leaf*>& leaves, const Forest& forest, DType dtype) {
  int64_t mostVotes = 1;
  for (const Tree::Leaf* leaf : leaves) mostVotes = std::max(mostVotes, std::ssize(*leaf));
  const bool isDense = 2 * mostVotes > forest.targets;
  const int64_t width = isDense ? forest.targets : mostVotes;

  TensorBuffer weights({dtype, {std::ssize(leaves), width}});
  weights.fill(identityOf(forest.combiner, dtype));
  Dims targets(isDense ? 0 : leaves.size() * width);
  for (int64_t row = 0; row < std::ssize(leaves); ++row) {
    int64_t next = row * width;
    for (const auto& [target, weight] : *leaves[row]) {
      weights.set(isDense ? row * width + target : next, Scalar::ofReal(dtype, weight));
      if (!isDense) targets[next++] = target;
    }
  }
  return {width, std::move(weights).finish(), isDense ? std::nullopt : std::optional(indexTable(targets))};
}

int bytesOfSigned(const Dims& values) {
  const auto [least, most] = std::ranges::minmax(values);
  return sizeOf(narrowestUnsigned(2 * static_cast<uint64_t>(std::max(most, ~least))));
}

Tensor tableOfBits(DType dtype, const Dims& values) {
  return Tensor::ofIntegers({dtype, {std::ssize(values)}}, values);
}

}  // namespace

TreeTables tabulateTrees(const Forest& forest, const TreeKeys& keys, DType dtype, bool sideBySide) {
  const int64_t step = sideBySide ? TreeTables::fields : 1;
  const bool sharesLeaves = hasFewDistinctLeaves(forest);
  TreeTables tables;
  Dims bounds;
  Dims keyNumbers;
  Dims children;
  Dims firstSplits;
  Dims firstLeaves;
  std::vector<const Tree::Leaf*> leaves;
  std::map<Tree::Leaf, int64_t> numbers;
  for (const Tree& tree : forest.trees) {
    if (!sharesLeaves) numbers.clear();
    firstSplits.push_back(std::ssize(bounds) * step);
    firstLeaves.push_back(std::ssize(leaves));
    tables.depth = std::max(tables.depth, depthOfTree(tree));
    const auto numberOf = [&](const Tree::Leaf& leaf) {
      const auto [entry, isNew] = numbers.try_emplace(leaf, std::ssize(numbers));
      if (isNew) leaves.push_back(&leaf);
      return entry->second;
    };
    for (int64_t i = 0; i < std::ssize(tree.splits); ++i) {
      const Tree::Split& split = tree.splits[i];
      bounds.push_back(static_cast<int64_t>(keys.boundOf(split)));
      keyNumbers.push_back(keys.keyOf(split));
      for (const int32_t child : {split.low, split.high})
        children.push_back(child < 0 ? -numberOf(tree.leaves[~child]) : (child - i) * step);
    }
  }

  if (sideBySide) {
    Dims records;
    for (size_t i = 0; i < bounds.size(); ++i)
      records.insert(records.end(), {bounds[i], keyNumbers[i], children[2 * i], children[2 * i + 1]});
    const int bytes = std::max({sizeOf(keys.dtype()), bytesOfSigned(keyNumbers), bytesOfSigned(children)});
    tables.splits = {tableOfBits(signedIntegerOfSize(bytes), records)};
  } else {
    tables.splits = {tableOfBits(keys.dtype(), bounds), indexTable(keyNumbers),
                     tableOfBits(signedIntegerOfSize(bytesOfSigned(children)), children)};
  }
  tables.firstSplits = indexTable(firstSplits);
  if (!sharesLeaves) tables.firstLeaves = indexTable(firstLeaves);
  tables.leaves = tabulateLeaves(leaves, forest, dtype);
  return tables;
}

}  // namespace ingot
