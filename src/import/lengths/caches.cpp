#include "import/lengths/caches.h"

#include <unordered_map>

#include "graph/builder.h"
#include "graph/lengths.h"
#include "graph/tensor_names.h"

namespace ingot {
namespace {

/// What an `Append` extends, without the padding that makes room.
Value extendedBy(const Node& append) {
  if (!append.operands[0].node->as<op::Pad>()) return {};
  const auto& pad = *append.operands[0].node->as<op::Pad>();
  Value x = append.operands[0].node->operands[0];
  if (pad.before != Dims(x.rank(), 0)) return {};
  const auto changesNothing = [](const Node& node) {
    if (const auto* mask = node.as<op::Mask>()) return !mask->fill;
    return node.as<op::Reshape>() && node.results[0] == node.operands[0].type();
  };
  while (changesNothing(*x.node)) x = x.node->operands[0];
  return x;
}

}  // namespace

Graph withRoomInCaches(const Graph& graph, const std::map<std::string, Value>& nextOfStates) {
  GraphBuilder builder;
  std::unordered_map<Value, Value> copies;
  std::unordered_map<Value, Value> newStates;
  const auto nextOf = [&](const State& state) {
    return nextOfStates.contains(state.name) ? nextOfStates.at(state.name) : state.next;
  };
  for (const Port& input : graph.inputs)
    copies[input.value] = builder.addInput(input.name, input.value.type(), input.quantization);
  for (const State& state : graph.states) {
    const bool grows = nextOf(state) != state.next;
    const Value whole = newStates[state.current] = builder.addState(
        state.name,
        grows ? Tensor::filled(nextOf(state).shape(), Scalar::ofInteger(state.initial.dtype(), 0)) : state.initial);
    copies[state.current] = builder.slice(whole, Dims(whole.rank(), 0), Dims(whole.rank(), 1), state.current.shape());
  }
  for (const auto& node : graph.nodes) {
    if (node->as<op::Input>()) continue;
    GraphBuilder::Values operands;
    for (const Value operand : node->operands) operands.push_back(copies.at(operand));
    const auto cache = newStates.find(node->as<op::Append>() ? extendedBy(*node) : Value());
    if (cache != newStates.end() && cache->second.type() == operands[0].type()) operands[0] = cache->second;
    builder.setSources(node->sources);
    for (const Value result : builder.add(node->op, std::move(operands)).allResults()) {
      copies[node->result(result.index)] = result;
      builder.giveName(result, modelNameOf(graph, node->result(result.index)));
    }
  }
  for (const Port& output : graph.outputs) builder.addOutput(output.name, copies.at(output.value), output.quantization);
  for (const State& state : graph.states) builder.updateState(newStates.at(state.current), copies.at(nextOf(state)));
  Graph result = std::move(builder).finish();
  copyVaryingAxes(graph, result);
  return result;
}

}  // namespace ingot
