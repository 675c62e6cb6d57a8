#include "optimize/passes/fold_constants.h"

#include <algorithm>

#include "graph/interpreter.h"
#include "graph/walks.h"
#include "optimize/formula.h"
#include "support/error.h"
#include "support/folding_budget.h"

namespace ingot::passes {
namespace {

constexpr int64_t alwaysFoldedBytes = 4096;
constexpr int mostCheapCost = 9;

bool isCheap(const Node& node) {
  if (const auto* map = node.as<op::Map>()) return totalCostOf(map->body) <= mostCheapCost;
  return node.as<op::Iota>() || node.as<op::Broadcast>() || node.as<op::Pad>() || node.as<op::Concat>() ||
         node.as<op::Reshape>() || node.as<op::Transpose>() || node.as<op::Slice>();
}

/// Kernels do far better if these operands are constants.
bool wantsConstant(const Node& user, const Node& node) {
  const bool prepares = user.as<op::Conv>() || user.as<op::MatMul>() || user.as<op::Gather>() || user.as<op::Scatter>();
  return prepares && user.operands[1].node == &node;
}

/// The size of the constants that decide each node, if they do.
using StoredElements = std::vector<std::optional<int64_t>>;

std::optional<int64_t> storedElementsOfOperands(const Node& node, const StoredElements& stored, const NodeSet& folded) {
  constexpr int64_t limit = int64_t{1} << 60;
  int64_t total = 0;
  for (const Value operand : node.operands) {
    const int id = operand.node->id;
    const std::optional<int64_t> elements = operand.stored() || folded[id] ? operand.type().elements() : stored[id];
    if (!elements) return std::nullopt;
    total = std::min(total + *elements, limit);
  }
  return total;
}

bool isBetterLeftToTheBundle(const Node& node, int64_t storedElements, const Uses& uses) {
  const auto wanted = [&](const Node* user) { return wantsConstant(*user, node); };
  return isCheap(node) && node.results[0].bytes() > alwaysFoldedBytes &&
         node.results[0].elements() > 2 * storedElements && std::ranges::none_of(uses.users(node), wanted);
}

/// Types alone decide, so that too much work is refused before any is done.
NodeSet chooseNodesToFold(const Graph& graph, const Uses& uses) {
  NodeSet folded(graph.nodes.size());
  StoredElements stored(graph.nodes.size());
  for (const auto& node : graph.nodes) {
    if (node->as<op::Input>() || node->as<op::Constant>() || !uses.isLive(*node)) continue;
    // Folding would specify what it leaves open, and that would have to be copied.
    if (const auto* mask = node->as<op::Mask>(); mask && !mask->fill) continue;
    const std::optional<int64_t> elements = storedElementsOfOperands(*node, stored, folded);
    if (!elements || !stepsToFold(*node)) continue;
    stored[node->id] = elements;
    folded[node->id] = !isBetterLeftToTheBundle(*node, *elements, uses);
  }
  return folded;
}

double stepsToFoldAll(const Graph& graph, NodeSet nodes) {
  addOperands(graph, nodes);
  double steps = 0;
  for (const auto& node : graph.nodes) {
    if (nodes[node->id]) steps += stepsToFold(*node).value_or(0);
  }
  return steps;
}

Values fold(Rewriter& rewriter, const Node& node) {
  Values constants;
  try {
    for (Value result : node.allResults()) {
      const std::optional<Tensor> contents = rewriter.evaluate(result);
      if (!contents) return {};
      constants.push_back(rewriter.constant(*contents));
    }
  } catch (const Error& error) {
    // An index is out of range. That is for the inference to report, if it ever gets here.
    if (error.kind() != Error::Kind::Invalid) throw;
    return {};
  }
  return constants;
}

}  // namespace

Graph foldConstants(const Graph& graph) {
  Uses uses(graph);
  const NodeSet chosen = chooseNodesToFold(graph, uses);
  FoldingBudget::foresee(stepsToFoldAll(graph, chosen));
  NodeSet failed(graph.nodes.size());
  return rewrite(graph, std::move(uses), [&](Rewriter& rewriter, const Node& node) {
    const Node& original = rewriter.original();
    failed[original.id] = std::ranges::any_of(original.operands, [&](Value x) -> bool { return failed[x.node->id]; });
    if (!chosen[original.id] || failed[original.id]) return Values();
    Values constants = fold(rewriter, node);
    failed[original.id] = constants.empty();
    return constants;
  });
}

}  // namespace ingot::passes
