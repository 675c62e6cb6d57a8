#include "kernels/trees/trees_base.h"

#include <algorithm>
#include <numeric>

namespace ingot {
namespace {

/// The splits that one row passes in all the trees.
double splitsOfRow(const Forest& forest) {
  double total = 0;
  for (const Tree& tree : forest.trees) {
    const std::vector<double> visits = visitsOf(tree);
    total = std::accumulate(visits.begin(), visits.end(), total);
  }
  return total;
}

}  // namespace

std::vector<double> visitsOf(const Tree& tree) {
  // Shared children can double the ways at each split.
  constexpr double mostWays = 1e9;
  std::vector<double> ways(tree.splits.size());
  const auto waysFrom = [&](int32_t child) { return child < 0 ? 1 : ways[child]; };
  for (size_t i = ways.size(); i-- > 0;)
    ways[i] = std::min(waysFrom(tree.splits[i].low) + waysFrom(tree.splits[i].high), mostWays);

  std::vector<double> visits(ways.size());
  visits[0] = 1;
  for (size_t i = 0; i < visits.size(); ++i) {
    const Tree::Split& split = tree.splits[i];
    for (const int32_t child : {split.low, split.high}) {
      if (child >= 0) visits[child] += visits[i] * ways[child] / (waysFrom(split.low) + waysFrom(split.high));
    }
  }
  return visits;
}

TreesBase::TreesBase(const Node& node, const KernelOptions& options, const Costs& costs)
    : Kernel(node, options),
      forest_(node.as<op::Trees>()->forest),
      keys_(chooseKeys(node, options, costs)),
      cyclesOfRow_(cyclesWith(keys_, *forest_, options.target.core(), costs)) {
  addInput(node.operands[0], LayoutNeed::DenseLastAxis);
  keys_.addTables(*this);
}

std::optional<RowRange> TreesBase::rowsNeeded(size_t input, Range rows) const {
  return input == 0 ? std::optional(RowRange{0, rows}) : std::nullopt;
}

double TreesBase::cyclesWith(const TreeKeys& keys, const Forest& forest, const Core& core, const Costs& costs) {
  const double boundWords = keys.dtype() == DType::U8 ? 0 : sizeOf(keys.dtype()) / 4.0;
  return keys.cycles(core) + splitsOfRow(forest) * (costs.cyclesOfSplit + boundWords * costs.cyclesOfBoundWord) +
         costs.cyclesOfLeaf * static_cast<double>(forest.trees.size());
}

TreeKeys TreesBase::chooseKeys(const Node& node, const KernelOptions& options, const Costs& costs) {
  const Forest& forest = *node.as<op::Trees>()->forest;
  const auto priceOf = [&](const TreeKeys& keys) {
    return options.goal == Goal::Size ? static_cast<double>(keys.bytes() + forest.splitCount() * sizeOf(keys.dtype()))
                                      : cyclesWith(keys, forest, options.target.core(), costs);
  };
  TreeKeys bits(forest, node.operands[0].dtype(), TreeKeys::Method::Bits);
  TreeKeys ranks(forest, node.operands[0].dtype(), TreeKeys::Method::Ranks);
  return priceOf(ranks) < priceOf(bits) ? std::move(ranks) : std::move(bits);
}

}  // namespace ingot
