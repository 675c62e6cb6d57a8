#pragma once

#include <span>
#include <vector>

#include "graph/forest.h"

namespace ingot::onnx {

/// A test in one of ONNX's trees. A child is another's position, or else, if negative, the leaf `~child`.
struct TreeNode {
  /// In the order of TreeEnsemble's codes.
  enum class Test : uint8_t { LessOrEqual, Less, GreaterOrEqual, Greater, Equal, NotEqual, Member };

  int64_t id = 0;  ///< For messages.
  Test test = Test::LessOrEqual;
  int64_t feature = 0;
  /// One, but for `Member`.
  std::vector<double> values;
  bool missingIsTrue = false;
  int64_t ifTrue = 0;
  int64_t ifFalse = 0;
};

/// Brings trees into the normal form of forest.h. Refuses cycles, and features that do not exist.
class TreeConverter {
 public:
  /// Every child exists. A leaf's votes may be in any order, and repeat a target.
  TreeConverter(std::vector<TreeNode> nodes, std::vector<Tree::Leaf> leaves, const TensorType& rows, int64_t targets,
                Combiner combiner);

  /// Trees that share nodes can be far larger than their file. This refuses too many parts before any is made.
  void checkSize(std::span<const int64_t> roots) const;
  /// `root` is as a child.
  void addTree(int64_t root);
  Forest finish() && { return std::move(forest_); }

 private:
  /// What a node or a leaf has become in the tree that last reached it.
  struct Converted {
    size_t tree = SIZE_MAX;
    bool isOpen = false;
    int32_t child = 0;
  };

  /// Thresholds that divide the numbers into ranges, in which the test holds and fails by turns.
  struct Ranges {
    std::vector<double> ends;
    bool firstHolds = false;

    bool holdsIn(size_t range) const { return firstHolds == (range % 2 == 0); }
  };

  Converted& convertedOf(int64_t child) { return child < 0 ? convertedLeaves_[~child] : convertedNodes_[child]; }
  Ranges rangesOf(const TreeNode& node) const;
  int32_t addSplits(const TreeNode& node);
  int32_t addLeaf(Tree::Leaf votes);
  void countParts(size_t parts);

  std::vector<TreeNode> nodes_;
  std::vector<Tree::Leaf> leaves_;
  std::vector<Converted> convertedNodes_;
  std::vector<Converted> convertedLeaves_;
  TensorType rows_;
  Forest forest_;
  /// Until it is finished, each split comes after its children.
  Tree tree_;
  int64_t parts_ = 0;
};

}  // namespace ingot::onnx
