#include "import/tflite/calls.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <vector>

#include <fmt/core.h>

namespace ingot::tflite {
namespace {

/// Options that are left out name subgraph 0.
std::vector<int> subgraphsCalledBy(const Operator& op) {
  if (op.name == "IF") {
    const auto* options = op.stored->options_as_IfOptions();
    return options ? std::vector{options->thenSubgraph(), options->elseSubgraph()} : std::vector{0};
  }
  if (op.name == "WHILE") {
    const auto* options = op.stored->options_as_WhileOptions();
    return options ? std::vector{options->conditionSubgraph(), options->bodySubgraph()} : std::vector{0};
  }
  if (op.name == "CALL_ONCE") {
    const auto* options = op.stored->options_as_CallOnceOptions();
    return {options ? options->subgraph() : 0};
  }
  const auto* options = op.stored->moreOptions_as_CompositeOptions();
  if (op.name == "STABLEHLO_COMPOSITE" && options) return {options->subgraph()};
  return {};
}

}  // namespace

std::set<int> subgraphsReachedFrom(const Model& model, int subgraph) {
  std::set<int> seen;
  for (std::vector pending{subgraph}; !pending.empty();) {
    const int index = pending.back();
    pending.pop_back();
    if (!seen.insert(index).second) continue;
    for (const Operator& op : model.subgraph(index).operators)
      std::ranges::copy(subgraphsCalledBy(op), std::back_inserter(pending));
  }
  return seen;
}

std::map<std::string, int> countOperators(const Model& model, int subgraph) {
  std::map<std::string, int> counts;
  for (const int index : subgraphsReachedFrom(model, subgraph)) {
    for (const Operator& op : model.subgraph(index).operators) ++counts[op.name];
  }
  return counts;
}

void addToExpansion(const Model& model, int subgraph, Expansion& expansion) {
  const Subgraph& body = model.subgraph(subgraph);
  expansion.addBody(&body, fmt::format("subgraph {}", subgraph), [&] {
    for (const Operator& op : body.operators) {
      expansion.addNode();
      for (const int called : subgraphsCalledBy(op)) addToExpansion(model, called, expansion);
    }
  });
}

}  // namespace ingot::tflite
