#include "import/onnx/tree_converter.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "support/error.h"
#include "support/limits.h"

namespace ingot::onnx {
namespace {

constexpr double endOfNumbers = std::numeric_limits<double>::infinity();

/// The largest number of the type that is below `value`, or also equal to it.
double largestBelow(double value, bool orEqual, DType dtype) {
  const double nearest = Scalar::ofReal(dtype, value).real();
  if (orEqual ? nearest <= value : nearest < value) return nearest;
  return dtype == DType::F32 ? std::nextafterf(static_cast<float>(nearest), -INFINITY)
                             : std::nextafter(nearest, -endOfNumbers);
}

void checkTreeParts(int64_t parts) {
  if (parts > limits::treeParts) overLimit("the trees have more than {} splits, leaves and weights", limits::treeParts);
}

}  // namespace

TreeConverter::TreeConverter(std::vector<TreeNode> nodes, std::vector<Tree::Leaf> leaves, const TensorType& rows,
                             int64_t targets, Combiner combiner)
    : nodes_(std::move(nodes)),
      leaves_(std::move(leaves)),
      convertedNodes_(nodes_.size()),
      convertedLeaves_(leaves_.size()),
      rows_(rows),
      forest_{targets, combiner} {}

TreeConverter::Ranges TreeConverter::rangesOf(const TreeNode& node) const {
  using enum TreeNode::Test;
  std::vector<double> values = node.values;
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return {{}, node.test == NotEqual};
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());

  Ranges ranges{{}, node.test == LessOrEqual || node.test == Less || node.test == NotEqual};
  for (const double value : values) {
    if (node.test != LessOrEqual && node.test != Greater) {
      if (value == -endOfNumbers) {
        ranges.firstHolds = !ranges.firstHolds;
      } else {
        ranges.ends.push_back(largestBelow(value, false, rows_.dtype));
      }
    }
    if (node.test != Less && node.test != GreaterOrEqual) ranges.ends.push_back(largestBelow(value, true, rows_.dtype));
  }
  return ranges;
}

/// Bisects the ranges, and leads NaN to the last one with its outcome.
int32_t TreeConverter::addSplits(const TreeNode& node) {
  if (node.feature < 0 || node.feature >= std::min<int64_t>(rows_.shape[1], INT32_MAX))
    invalid("node {} tests feature {}, but the input has {}", node.id, node.feature, rows_.shape[1]);
  Ranges ranges = rangesOf(node);
  if (ranges.ends.empty()) ranges.ends.push_back(endOfNumbers);
  const size_t last = ranges.ends.size();
  const size_t missing = ranges.holdsIn(last) == node.missingIsTrue ? last : last - 1;
  countParts(last);

  const std::function<int32_t(size_t, size_t)> bisect = [&](size_t low, size_t high) {
    if (low == high) return convertedOf(ranges.holdsIn(low) ? node.ifTrue : node.ifFalse).child;
    const size_t middle = (low + high) / 2;
    tree_.splits.push_back({static_cast<int32_t>(node.feature), ranges.ends[middle],
                            low <= missing && missing <= middle, bisect(low, middle), bisect(middle + 1, high)});
    return static_cast<int32_t>(tree_.splits.size() - 1);
  };
  return bisect(0, last);
}

int32_t TreeConverter::addLeaf(Tree::Leaf votes) {
  countParts(votes.size() + 1);
  std::ranges::stable_sort(votes, {}, &Tree::Vote::target);
  Tree::Leaf leaf;
  for (const auto& [target, weight] : votes) {
    if (std::isnan(weight)) invalid("a leaf's weight is NaN");
    if (leaf.empty() || leaf.back().target != target) {
      leaf.push_back({target, weight});
      continue;
    }
    double& total = leaf.back().weight;
    total = forest_.combiner == Combiner::Add   ? total + weight
            : forest_.combiner == Combiner::Min ? std::min(total, weight)
                                                : std::max(total, weight);
  }
  if (forest_.combiner == Combiner::Add) std::erase_if(leaf, [](const Tree::Vote& vote) { return vote.weight == 0; });
  tree_.leaves.push_back(std::move(leaf));
  return ~static_cast<int32_t>(tree_.leaves.size() - 1);
}

void TreeConverter::countParts(size_t parts) {
  parts_ += static_cast<int64_t>(parts);
  checkTreeParts(parts_);
}

void TreeConverter::checkSize(std::span<const int64_t> roots) const {
  // By child, plus the number of leaves: the last tree that has reached it.
  std::vector<size_t> reached(leaves_.size() + nodes_.size(), SIZE_MAX);
  int64_t parts = 0;
  for (size_t tree = 0; tree < roots.size(); ++tree) {
    for (std::vector pending{roots[tree]}; !pending.empty();) {
      const int64_t at = pending.back();
      pending.pop_back();
      if (std::exchange(reached[at + std::ssize(leaves_)], tree) == tree) continue;
      parts += at < 0 ? std::ssize(leaves_[~at]) + 1 : std::max<int64_t>(std::ssize(nodes_[at].values), 1);
      if (at >= 0) pending.insert(pending.end(), {nodes_[at].ifTrue, nodes_[at].ifFalse});
    }
    checkTreeParts(parts);
  }
}

// The walk keeps its own stack, since a tree may be a very long chain.
void TreeConverter::addTree(int64_t root) {
  const size_t number = forest_.trees.size();
  for (std::vector pending{root}; !pending.empty();) {
    const int64_t at = pending.back();
    Converted& converted = convertedOf(at);
    if (converted.tree == number) {
      if (std::exchange(converted.isOpen, false)) converted.child = addSplits(nodes_[at]);
      pending.pop_back();
    } else if (at < 0) {
      converted = {number, false, addLeaf(leaves_[~at])};
    } else {
      converted = {number, true};
      for (const int64_t child : {nodes_[at].ifTrue, nodes_[at].ifFalse}) {
        if (convertedOf(child).isOpen)
          invalid("it has a cycle: node {} leads back to node {}", nodes_[at].id, nodes_[child].id);
        pending.push_back(child);
      }
    }
  }

  if (root < 0) {
    // A test that is made anyway costs least.
    Tree::Split any = number == 0 ? Tree::Split() : forest_.trees[0].splits[0];
    any.low = any.high = convertedOf(root).child;
    tree_.splits.push_back(any);
  }
  std::ranges::reverse(tree_.splits);
  const auto last = static_cast<int32_t>(tree_.splits.size() - 1);
  for (Tree::Split& split : tree_.splits) {
    if (split.low >= 0) split.low = last - split.low;
    if (split.high >= 0) split.high = last - split.high;
  }
  forest_.trees.push_back(std::exchange(tree_, {}));
}

}  // namespace ingot::onnx
