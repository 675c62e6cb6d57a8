#include "import/known_indices.h"

#include <algorithm>
#include <unordered_map>

#include "graph/interpreter.h"
#include "graph/walks.h"
#include "support/error.h"

namespace ingot {
namespace {

constexpr int64_t mostIndices = 1 << 16;

/// The gathers and scatters whose indices follow from small constants.
std::vector<const Node*> nodesToCheck(const Graph& graph) {
  const NodeSet needed = neededNodes(graph);
  NodeSet known(graph.nodes.size());
  std::vector<const Node*> found;
  for (const auto& node : graph.nodes) {
    const auto isKnown = [&](Value operand) {
      return known[operand.node->id] && operand.type().elements() <= mostIndices;
    };
    const bool indexes = node->as<op::Gather>() || (node->as<op::Scatter>() && node->operands.size() == 3);
    if (indexes && needed[node->id] && node->results[0].elements() > 0 && isKnown(node->operands[1]))
      found.push_back(node.get());
    const bool opaque = node->as<op::Loop>() || node->as<op::If>() || node->as<op::Custom>();
    known[node->id] = !node->as<op::Input>() && !opaque && std::ranges::all_of(node->operands, isKnown);
  }
  return found;
}

void checkRange(const Node& node, const Tensor& indices) {
  const auto* gather = node.as<op::Gather>();
  const int64_t extent = node.operands[0].shape()[gather ? gather->axis : 0];
  if (std::ranges::all_of(indices.integers(), [&](int64_t index) { return index >= 0 && index < extent; })) return;
  // An importer may have wrapped or flattened the indices, so the model's own value is not at hand.
  invalid("node '{}': a constant index is out of range for {}", node.sources.empty() ? "" : node.sources.back(),
          toString(node.operands[0].type()));
}

}  // namespace

void checkKnownIndices(const Graph& graph) {
  NodeSet checked(graph.nodes.size());
  NodeSet wanted(graph.nodes.size());
  for (const Node* node : nodesToCheck(graph)) checked[node->id] = wanted[node->operands[1].node->id] = true;
  addOperands(graph, wanted);

  std::unordered_map<Value, Tensor> contents;
  const auto isComputed = [&](Value value) { return contents.contains(value); };
  for (const auto& node : graph.nodes) {
    if (checked[node->id] && isComputed(node->operands[1])) checkRange(*node, contents.at(node->operands[1]));
    if (!wanted[node->id] || !std::ranges::all_of(node->operands, isComputed)) continue;
    std::vector<Tensor> operands;
    for (const Value operand : node->operands) operands.push_back(contents.at(operand));
    const std::optional<std::vector<Tensor>> results = evaluateIfCheap(*node, operands);
    for (int i = 0; results && i < std::ssize(*results); ++i) contents[node->result(i)] = (*results)[i];
  }
}

}  // namespace ingot
