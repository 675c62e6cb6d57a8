#include "graph/verifier.h"

#include "graph/inference.h"
#include "graph/slide.h"
#include "graph/walks.h"
#include "support/error.h"

namespace ingot {
namespace {

/// Whether the value is a result of one of the graph's first `count` nodes.
bool definedWithin(const Graph& graph, size_t count, Value value) {
  return value && value.node->id >= 0 && value.node->id < count && graph.nodes[value.node->id].get() == value.node &&
         value.index >= 0 && value.index < std::ssize(value.node->results);
}

void verifyNode(const Graph& graph, const Node& node) {
  for (Value operand : node.operands) {
    ensure(definedWithin(graph, node.id, operand), "an operand is not an earlier result of the same graph");
  }
  try {
    ensure(inferTypes(node.op, node.operands) == node.results, "a node's results have the wrong types");
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Internal) throw;
    internalError(error.what());
  }
  for (const Graph* body : bodiesOf(node)) verify(*body);
}

void verifyPorts(const Graph& graph) {
  std::vector<int> bindings(graph.nodes.size());
  const auto check = [&](Value value) {
    ensure(definedWithin(graph, graph.nodes.size(), value), "a port's value is not of this graph");
    return value.node->id;
  };
  for (const Port& input : graph.inputs) ++bindings[check(input.value)];
  for (const Port& output : graph.outputs) check(output.value);
  for (const State& state : graph.states) {
    ++bindings[check(state.current)];
    check(state.next);
    ensure(state.current.type() == state.initial.type() && state.next.type() == state.initial.type(),
           "a state changes its type");
  }
  for (const auto& node : graph.nodes) {
    ensure(bindings[node->id] == (node->as<op::Input>() ? 1 : 0),
           "each input node, and no other, must be one input or state");
  }
}

}  // namespace

void verify(const Graph& graph) {
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    ensure(graph.nodes[i] && graph.nodes[i]->id == i, "a node's id is not its position");
    verifyNode(graph, *graph.nodes[i]);
  }
  verifyPorts(graph);
  const std::string_view misuse = misuseOfSlides(graph);
  ensure(misuse.empty(), misuse);
}

}  // namespace ingot
