#include "optimize/rewriter.h"

#include <algorithm>

#include "graph/tensor_names.h"
#include "support/error.h"

namespace ingot::passes {

Uses::Uses(const Graph& graph) : users_(graph.nodes.size()), escapes_(graph.nodes.size()) {
  for (const auto& node : graph.nodes) counts_.emplace_back(node->results.size());
  const auto escape = [&](Value value) {
    ++counts_[value.node->id][value.index];
    escapes_[value.node->id] = true;
  };
  for (const Port& output : graph.outputs) escape(output.value);
  for (const State& state : graph.states) escape(state.next);
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    const Node& node = *graph.nodes[id];
    if (!isLive(node)) continue;
    for (Value operand : node.operands) {
      ++counts_[operand.node->id][operand.index];
      users_[operand.node->id].push_back(&node);
    }
  }
}

bool Uses::isLive(const Node& node) const { return escapes(node) || !users(node).empty(); }

Graph rewrite(const Graph& graph, const Rule& rule) {
  Rewriter rewriter(graph);
  Graph result = rewriter.run(rule);
  const bool mayHaveDeadNodes = rewriter.changed_ || result.nodes.size() != rewriter.copied_;
  return mayHaveDeadNodes ? Rewriter(result).run(nullptr) : std::move(result);
}

Graph Rewriter::run(const Rule& rule) {
  for (const Port& input : from_.inputs)
    bind(*input.value.node, {addInput(input.name, input.value.type(), input.quantization)});
  for (const State& state : from_.states) bind(*state.current.node, {addState(state.name, state.initial)});
  for (const auto& node : from_.nodes) {
    if (!node->as<op::Input>() && uses_.isLive(*node)) copy(*node, rule);
  }
  for (const Port& output : from_.outputs) addOutput(output.name, translate(output.value), output.quantization);
  for (const State& state : from_.states) updateState(translate(state.current), translate(state.next));
  return std::move(*this).finish();
}

void Rewriter::copy(const Node& node, const Rule& rule) {
  original_ = &node;
  setSources(sources_ = node.sources);
  Values operands;
  for (Value operand : node.operands) operands.push_back(translate(operand));
  const Node& copy = add(node.op, std::move(operands));
  Values replacement = rule ? rule(*this, copy).values : Values();
  if (replacement.empty()) return bind(node, copy.allResults());
  if (!std::ranges::equal(replacement, node.results, {}, &Value::type)) {
    internalError(fmt::format("a rewrite changes the type of a {}", nameOf(node.op)));
  }
  changed_ = true;
  bind(node, std::move(replacement));
}

void Rewriter::bind(const Node& node, Values results) {
  for (int index = 0; index < std::ssize(results); ++index) {
    expectedUses_[results[index]] += uses_.count(node.result(index));
    giveName(results[index], modelNameOf(node.result(index)));
  }
  results_[node.id] = std::move(results);
  ++copied_;
}

bool Rewriter::isShared(Value value) const {
  const auto uses = expectedUses_.find(value);
  return uses != expectedUses_.end() && uses->second > 1;
}

void Rewriter::absorb(const Node& producer) {
  std::vector<std::string> merged = producer.sources;
  for (std::string& source : sources_) {
    if (std::ranges::count(producer.sources, source) == 0) merged.push_back(std::move(source));
  }
  setSources(sources_ = std::move(merged));
}

Value Rewriter::folded(Value value) {
  const std::optional<Tensor> contents = value.constant() ? std::nullopt : evaluate(value);
  return contents ? constant(*contents) : value;
}

Values inlineBody(GraphBuilder& builder, const Graph& body, std::span<const Value> arguments) {
  std::vector<Values> results(body.nodes.size());
  for (size_t i = 0; i < arguments.size(); ++i) results[body.inputs[i].value.node->id] = {arguments[i]};
  const Uses uses(body);
  for (const auto& node : body.nodes) {
    if (node->as<op::Input>() || !uses.isLive(*node)) continue;
    Values operands;
    for (Value operand : node->operands) operands.push_back(results[operand.node->id][operand.index]);
    builder.setSources(node->sources);
    results[node->id] = builder.add(node->op, std::move(operands)).allResults();
  }
  Values outputs;
  for (const Port& output : body.outputs) outputs.push_back(results[output.value.node->id][output.value.index]);
  return outputs;
}

}  // namespace ingot::passes
