#include "optimize/channels/channel_sets.h"

#include <algorithm>
#include <numeric>

namespace ingot::passes {
namespace {

int64_t channelsOf(const TensorType& type) { return type.shape.empty() ? 1 : type.shape.back(); }

/// Whether each channel of the result depends only on the same channel of the operands.
bool keepsChannels(const Node& node) {
  const int64_t channels = channelsOf(node.results[0]);
  const int last = node.results[0].rank() - 1;
  if (channels < 2 || node.operands.empty()) return false;
  if (node.as<op::Map>()) return true;
  if (channelsOf(node.operands[0].type()) != channels) return false;
  if (const auto* conv = node.as<op::Conv>()) return conv->groups == channels && node.operands[1].constant();
  if (const auto* pool = node.as<op::ReduceWindow>()) return pool->window[last] == WindowAxis();
  if (const auto* slice = node.as<op::Slice>()) return slice->steps[last] == 1;
  if (const auto* transpose = node.as<op::Transpose>()) return transpose->permutation[last] == last;
  return node.as<op::Reduce>() || node.as<op::Reshape>() || node.as<op::Broadcast>() || node.as<op::Pad>() ||
         node.as<op::Concat>();
}

/// Union-find over nodes. A set is known by its first node.
class Partition {
 public:
  explicit Partition(size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

  int find(int id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

  void join(int a, int b) {
    a = find(a);
    b = find(b);
    parents_[std::max(a, b)] = std::min(a, b);
  }

 private:
  std::vector<int> parents_;
};

}  // namespace

bool mixesChannels(const Node& node) {
  if (const auto* conv = node.as<op::Conv>()) return conv->groups == 1 && node.operands[1].constant();
  if (!node.as<op::MatMul>() || !node.operands[1].constant()) return false;
  const Shape& filter = node.operands[1].shape();
  return elementCount({filter.begin(), filter.end() - 2}) == 1;
}

bool followsChannels(const Node& node, size_t index) {
  return (index != 0 || !mixesChannels(node)) && channelsOf(node.operands[index].type()) == channelsOf(node.results[0]);
}

bool seesPadding(const Node& node) {
  const auto* conv = node.as<op::Conv>();
  return conv && std::ranges::any_of(conv->window, [](const WindowAxis& axis) { return axis.before + axis.after > 0; });
}

std::vector<ChannelSet> findFreeChannelSets(const Graph& graph) {
  Partition partition(graph.nodes.size());
  std::vector<int> fixed;
  for (const Port& output : graph.outputs) fixed.push_back(output.value.node->id);
  for (const State& state : graph.states) fixed.push_back(state.next.node->id);
  for (const auto& node : graph.nodes) {
    const bool understood =
        node->results.size() == 1 && node->results[0].elements() > 0 && (mixesChannels(*node) || keepsChannels(*node));
    if (!understood || channelsOf(node->results[0]) < 2) fixed.push_back(node->id);
    for (size_t i = 0; i < node->operands.size(); ++i) {
      const Value operand = node->operands[i];
      if (!understood) {
        fixed.push_back(operand.node->id);
      } else if (followsChannels(*node, i) && !operand.constant()) {
        partition.join(node->id, operand.node->id);
      }
    }
  }

  std::vector<ChannelSet> sets(graph.nodes.size());
  for (const auto& node : graph.nodes) {
    sets[partition.find(node->id)].members.push_back(node.get());
    if (mixesChannels(*node)) sets[partition.find(node->operands[0].node->id)].readers.push_back(node.get());
  }
  for (int id : fixed) sets[partition.find(id)].members.clear();
  std::erase_if(sets, [](const ChannelSet& set) { return set.members.empty(); });
  for (ChannelSet& set : sets) set.channels = channelsOf(set.members[0]->results[0]);
  return sets;
}

}  // namespace ingot::passes
