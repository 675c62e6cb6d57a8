#include "schedule/node_order.h"

#include <algorithm>

namespace ingot {

std::vector<const Node*> orderNodes(const Graph& graph) {
  std::vector<bool> needed(graph.nodes.size());
  for (const Port& output : graph.outputs) needed[output.value.node->id] = true;
  for (const State& state : graph.states) needed[state.next.node->id] = true;
  std::vector<const Node*> order;
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    if (!needed[id]) continue;
    order.push_back(graph.nodes[id].get());
    for (const Value operand : order.back()->operands) needed[operand.node->id] = true;
  }
  std::ranges::reverse(order);
  return order;
}

}  // namespace ingot
