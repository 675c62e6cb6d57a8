#include "optimize/bodies.h"

#include <algorithm>

#include "graph/walks.h"
#include "optimize/rewriter.h"

namespace ingot::passes {
namespace {

bool hasBody(const Node& node) { return node.as<op::Loop>() || node.as<op::If>(); }

std::vector<std::shared_ptr<const Graph>*> bodyFieldsOf(Op& op) {
  if (auto* loop = std::get_if<op::Loop>(&op)) return {&loop->body};
  auto& choice = std::get<op::If>(op);
  return {&choice.thenBranch, &choice.elseBranch};
}

void appendOutline(const Graph& graph, std::vector<int>& outline) {
  outline.push_back(static_cast<int>(graph.nodes.size()));
  for (const auto& node : graph.nodes) {
    outline.push_back(static_cast<int>(node->op.index()));
    for (Value operand : node->operands) outline.push_back(operand.node->id);
    for (const Graph* body : bodiesOf(*node)) appendOutline(*body, outline);
  }
}

}  // namespace

Graph runEverywhere(const std::function<Graph(const Graph&)>& pass, const Graph& graph) {
  if (std::ranges::none_of(graph.nodes, [](const auto& node) { return hasBody(*node); })) return pass(graph);
  return pass(rewrite(graph, [&](Rewriter& rewriter, const Node& node) -> Replacement {
    if (!hasBody(node)) return {};
    Op op = node.op;
    bool changed = false;
    for (auto* body : bodyFieldsOf(op)) {
      Graph result = runEverywhere(pass, **body);
      if (isUnchanged(**body, result)) continue;
      *body = std::make_shared<const Graph>(std::move(result));
      changed = true;
    }
    return changed ? rewriter.add(std::move(op), node.operands).allResults() : Values();
  }));
}

bool callsApplication(const Node& node) {
  bool calls = node.as<op::Custom>();
  for (const Graph* body : bodiesOf(node)) {
    forEachNode(*body, [&](const Node& inner) { calls = calls || inner.as<op::Custom>(); });
  }
  return calls;
}

bool isUnchanged(const Graph& before, const Graph& after) {
  return before.nodes == after.nodes &&
         std::ranges::equal(before.outputs, after.outputs, {}, &Port::value, &Port::value) &&
         std::ranges::equal(before.states, after.states, {}, &State::next, &State::next);
}

std::vector<int> outlineOf(const Graph& graph) {
  std::vector<int> outline;
  appendOutline(graph, outline);
  return outline;
}

}  // namespace ingot::passes
