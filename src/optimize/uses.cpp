#include "optimize/uses.h"

#include <numeric>
#include <utility>

namespace ingot::passes {

void ValueNumbers::extend(const Graph& graph) {
  for (size_t id = firsts_.size() - 1; id < graph.nodes.size(); ++id)
    firsts_.push_back(firsts_.back() + graph.nodes[id]->results.size());
}

Uses::Uses(const Graph& graph) : firstUsers_(graph.nodes.size() + 1), escapes_(graph.nodes.size()) {
  numbers_.extend(graph);
  counts_.resize(numbers_.count());
  const auto escape = [&](Value value) {
    ++counts_[numbers_.of(value)];
    escapes_[value.node->id] = true;
  };
  for (const Port& output : graph.outputs) escape(output.value);
  for (const State& state : graph.states) escape(state.next);

  std::vector<std::pair<int, const Node*>> reads;
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    if (!escapes_[id] && firstUsers_[id] == 0) continue;
    for (Value operand : graph.nodes[id]->operands) {
      ++counts_[numbers_.of(operand)];
      ++firstUsers_[operand.node->id];
      reads.emplace_back(operand.node->id, graph.nodes[id].get());
    }
  }
  // The counts become the ends of the lists, and then, as those fill from the back, their beginnings.
  std::partial_sum(firstUsers_.begin(), firstUsers_.end(), firstUsers_.begin());
  users_.resize(reads.size());
  for (size_t i = reads.size(); i-- > 0;) users_[--firstUsers_[reads[i].first]] = reads[i].second;
}

std::span<const Node* const> Uses::users(const Node& node) const {
  return std::span(users_).subspan(firstUsers_[node.id], firstUsers_[node.id + 1] - firstUsers_[node.id]);
}

bool Uses::isLive(const Node& node) const { return escapes(node) || !users(node).empty(); }

}  // namespace ingot::passes
