#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace ingot::passes {

/// Where each node's results begin in a list of all the values of a graph.
class ValueNumbers {
 public:
  /// Numbers the nodes that the graph has gained.
  void extend(const Graph& graph);

  size_t count() const { return firsts_.back(); }
  /// `count()` or more for a value that has no number yet.
  size_t of(Value value) const { return firsts_[std::min<size_t>(value.node->id, firsts_.size() - 1)] + value.index; }

 private:
  std::vector<size_t> firsts_{0};
};

/// Who reads each value, dead nodes aside.
class Uses {
 public:
  explicit Uses(const Graph& graph);

  /// An output or a state's next value counts as a use.
  int count(Value value) const { return counts_[numbers_.of(value)]; }
  bool isLive(const Node& node) const;
  /// Whether a result is an output or a state's next value.
  bool escapes(const Node& node) const { return escapes_[node.id]; }
  /// Once for each operand, the last node first.
  std::span<const Node* const> users(const Node& node) const;
  const ValueNumbers& numbers() const { return numbers_; }

 private:
  ValueNumbers numbers_;
  std::vector<int> counts_;
  std::vector<const Node*> users_;
  /// Where each node's users begin.
  std::vector<size_t> firstUsers_;
  std::vector<bool> escapes_;
};

}  // namespace ingot::passes
