#include "optimize/rewriter.h"

#include <algorithm>

#include "graph/tensor_names.h"
#include "support/error.h"

namespace ingot::passes {

Graph rewrite(const Graph& graph, const Rule& rule) { return rewrite(graph, Uses(graph), rule); }

Graph rewrite(const Graph& graph, Uses uses, const Rule& rule) {
  Rewriter rewriter(graph, std::move(uses));
  Graph result = rewriter.run(rule);
  const bool mayHaveDeadNodes = rewriter.changed_ || result.nodes.size() != rewriter.copied_;
  return mayHaveDeadNodes ? Rewriter(result, Uses(result)).run(nullptr) : std::move(result);
}

Graph Rewriter::run(const Rule& rule) {
  graph_.inputs = from_.inputs;
  graph_.outputs = from_.outputs;
  graph_.states = from_.states;
  for (const Port& input : from_.inputs) apply(nullptr, *input.value.node);
  for (const State& state : from_.states) apply(nullptr, *state.current.node);
  for (const auto& node : from_.nodes) {
    if (!node->as<op::Input>() && uses_.isLive(*node)) apply(rule, *node);
  }
  for (auto* ports : {&graph_.inputs, &graph_.outputs}) {
    for (Port& port : *ports) port.value = translate(port.value);
  }
  for (State& state : graph_.states) {
    state.current = translate(state.current);
    state.next = translate(state.next);
  }
  return std::move(*this).finish();
}

const Node& Rewriter::copy(const Node& node) {
  ++copied_;
  const int id = static_cast<int>(graph_.nodes.size());
  const auto stays = [&](Value operand) { return translate(operand) == operand; };
  if (id == node.id && std::ranges::all_of(node.operands, stays)) return *graph_.nodes.emplace_back(from_.nodes[id]);

  const auto moved = std::make_shared<Node>(Node{id, node.op, node.operands, node.results, node.sources});
  for (Value& operand : moved->operands) operand = translate(operand);
  return *graph_.nodes.emplace_back(moved);
}

void Rewriter::apply(const Rule& rule, const Node& node) {
  const Node& copied = copy(node);
  Values replacement;
  if (rule) {
    original_ = &node;
    setSources(sources_ = node.sources);
    replacement = rule(*this, copied).values;
  }
  if (!replacement.empty() && !std::ranges::equal(replacement, node.results, {}, &Value::type)) {
    internalError(fmt::format("a rewrite changes the type of a {}", nameOf(node.op)));
  }
  changed_ = changed_ || !replacement.empty();
  for (int index = 0; index < std::ssize(node.results); ++index)
    bind(node.result(index), replacement.empty() ? copied.result(index) : replacement[index]);
}

void Rewriter::bind(Value old, Value result) {
  newNumbers_.extend(graph_);
  expectedUses_.resize(newNumbers_.count());
  expectedUses_[newNumbers_.of(result)] += uses_.count(old);
  results_[uses_.numbers().of(old)] = result;
  giveName(result, modelNameOf(from_, old));
}

bool Rewriter::isShared(Value value) const {
  const size_t number = newNumbers_.of(value);
  return number < expectedUses_.size() && expectedUses_[number] > 1;
}

void Rewriter::absorb(const Node& producer) {
  std::vector<std::string> merged = producer.sources;
  for (std::string& source : sources_) {
    if (std::ranges::count(producer.sources, source) == 0) merged.push_back(std::move(source));
  }
  setSources(sources_ = std::move(merged));
}

Value Rewriter::folded(Value value) {
  const std::optional<Tensor> contents = value.stored() ? std::nullopt : evaluate(value);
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
