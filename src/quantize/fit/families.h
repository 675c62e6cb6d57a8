// Which tensors, and which of their channels, must be stored alike.
#pragma once

#include <numeric>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace ingot::quantizer {

class DisjointSets {
 public:
  /// Gives the first of the new elements, each in a set of its own.
  int64_t add(int64_t count) {
    parents_.resize(parents_.size() + count);
    std::iota(parents_.end() - count, parents_.end(), std::ssize(parents_) - count);
    return std::ssize(parents_) - count;
  }
  /// The first element of its set.
  int64_t find(int64_t element) {
    while (parents_[element] != element) element = parents_[element] = parents_[parents_[element]];
    return element;
  }
  void unite(int64_t a, int64_t b) {
    const auto [first, second] = std::minmax({find(a), find(b)});
    parents_[second] = first;
  }

 private:
  std::vector<int64_t> parents_;
};

/// A slot is one form of a real value: the stored one, or a copy.
class Families {
 public:
  using Slot = int64_t;

  /// Each real value gets a slot, and those that moves, loops and states connect are united.
  explicit Families(const Graph& graph);

  int64_t slots() const { return std::ssize(values_); }
  Value valueOf(Slot slot) const { return values_[slot]; }
  bool has(Value value) const { return stored_.contains(value); }
  Slot storedSlot(Value value) const { return stored_.at(value); }
  Slot addCopy(Value value);

  /// Its family's first slot.
  Slot familyOf(Slot slot) { return families_.find(slot); }
  /// Names the set of channels that share its scale.
  int64_t setOf(Slot slot, int64_t channel) { return channels_.find(firstChannels_[slot] + channel); }

  /// For the same elements in the same order: channels that are equal modulo both counts share a scale.
  void unite(Slot a, Slot b);
  /// All its channels share one scale.
  void collapse(Slot slot);

 private:
  void uniteMove(const Node& node);
  void uniteLoop(const Node& node);
  /// These ignore values without a slot.
  void uniteValues(Value a, Value b);
  void collapseValue(Value value);
  /// Channel c of `part` is channel first + c * step of `whole`.
  void unitePart(Value whole, Value part, int64_t first, int64_t step);

  std::vector<Value> values_;
  std::vector<int64_t> firstChannels_;
  std::unordered_map<Value, Slot> stored_;
  DisjointSets families_;
  DisjointSets channels_;
};

}  // namespace ingot::quantizer
