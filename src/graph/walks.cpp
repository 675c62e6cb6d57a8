#include "graph/walks.h"

#include <algorithm>

namespace ingot {

std::vector<const Graph*> bodiesOf(const Node& node) {
  if (const auto* loop = node.as<op::Loop>()) return {loop->body.get()};
  if (const auto* choice = node.as<op::If>()) return {choice->thenBranch.get(), choice->elseBranch.get()};
  return {};
}

DType computedType(const Node& node) {
  return std::visit(
      [&](const auto& op) {
        if constexpr (requires { op.accumulator; }) return op.accumulator;
        if constexpr (requires { op.product; }) return op.product.accumulator;
        return node.operands[0].dtype();
      },
      node.op);
}

void forEachNode(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for (const auto& node : graph.nodes) {
    visit(*node);
    for (const Graph* body : bodiesOf(*node)) forEachNode(*body, visit);
  }
}

int64_t countUses(const Graph& graph, Value value) {
  int64_t uses = std::ranges::count(graph.outputs, value, &Port::value);
  for (const auto& node : graph.nodes) uses += std::ranges::count(node->operands, value);
  return uses + std::ranges::count(graph.states, value, &State::next);
}

void addOperands(const Graph& graph, NodeSet& nodes) {
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    if (!nodes[id]) continue;
    for (const Value operand : graph.nodes[id]->operands) nodes[operand.node->id] = true;
  }
}

NodeSet neededNodes(const Graph& graph) {
  NodeSet needed(graph.nodes.size());
  for (const Port& output : graph.outputs) needed[output.value.node->id] = true;
  for (const State& state : graph.states) needed[state.next.node->id] = true;
  addOperands(graph, needed);
  return needed;
}

}  // namespace ingot
