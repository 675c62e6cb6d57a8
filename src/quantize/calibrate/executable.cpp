#include "quantize/calibrate/executable.h"

#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include <fmt/core.h>

#include "graph/builder.h"

namespace ingot::quantizer {
namespace {

/// A copy of a graph that lacks the further outputs as yet.
struct OpenedGraph {
  GraphBuilder builder;
  /// Each wanted value, and what holds it in the copy.
  std::vector<std::pair<Value, Value>> found;
};

OpenedGraph open(const Graph& graph, const std::unordered_set<Value>& wanted) {
  OpenedGraph copy;
  GraphBuilder& builder = copy.builder;
  std::unordered_map<Value, Value> copies;
  for (const Port& input : graph.inputs)
    copies[input.value] = builder.addInput(input.name, input.value.type(), input.quantization);
  for (const State& state : graph.states) copies[state.current] = builder.addState(state.name, state.initial);
  for (const auto& node : graph.nodes) {
    if (!node->as<op::Input>()) {
      Op op = node->op;
      std::vector<Value> inner;
      if (auto* loop = std::get_if<op::Loop>(&op)) {
        OpenedGraph body = open(*loop->body, wanted);
        for (const auto& [value, holder] : body.found) {
          inner.push_back(value);
          body.builder.addOutput("", holder);
        }
        loop->body = std::make_shared<const Graph>(std::move(body.builder).finish());
      }
      if (auto* choice = std::get_if<op::If>(&op)) {
        for (auto* branch : {&choice->thenBranch, &choice->elseBranch})
          *branch = std::make_shared<const Graph>(open(**branch, {}).builder.finish());
      }
      if (auto* mask = std::get_if<op::Mask>(&op); mask && !mask->fill)
        mask->fill = absentValue(node->results[0].dtype);
      std::vector<Value> operands;
      for (const Value operand : node->operands) operands.push_back(copies.at(operand));
      builder.setSources(node->sources);
      const Node& added = builder.add(std::move(op), operands);
      int index = 0;
      for (const Value result : node->allResults()) copies[result] = added.result(index++);
      if (const auto* append = node->as<op::Append>()) {
        const Value length = builder.map(std::plus(), operands[1], operands[3]);
        copies[node->result()] =
            builder.mask(added.result(), append->axis, length, absentValue(node->results[0].dtype));
      }
      for (const Value value : inner) copy.found.emplace_back(value, added.result(index++));
    }
    for (const Value result : node->allResults()) {
      if (wanted.contains(result)) copy.found.emplace_back(result, copies.at(result));
    }
  }
  for (const State& state : graph.states) builder.updateState(copies.at(state.current), copies.at(state.next));
  for (const Port& output : graph.outputs) builder.addOutput(output.name, copies.at(output.value), output.quantization);
  return copy;
}

}  // namespace

Scalar absentValue(DType dtype) { return Scalar::ofReal(dtype, isFloat(dtype) ? NAN : 0); }

Graph withOutputs(const Graph& graph, std::span<const Value> values) {
  OpenedGraph copy = open(graph, {values.begin(), values.end()});
  const std::unordered_map<Value, Value> holders(copy.found.begin(), copy.found.end());
  for (size_t i = 0; i < values.size(); ++i) copy.builder.addOutput(fmt::format("probe#{}", i), holders.at(values[i]));
  return std::move(copy.builder).finish();
}

}  // namespace ingot::quantizer
