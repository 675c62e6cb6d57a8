#include "kernels/conv/shared_filters.h"

#include <algorithm>
#include <string_view>

#include "graph/walks.h"

namespace ingot {

void SharedFilters::add(const Graph& graph) {
  for (const auto& node : graph.nodes) {
    for (const Graph* body : bodiesOf(*node)) add(*body);
    if (!node->as<op::Conv>() && !node->as<op::MatMul>()) continue;
    const Value input = node->operands[0];
    const Tensor* filter = node->operands[1].constant();
    if (!filter || filter->elements() == 0 || node->results[0].elements() == 0) continue;

    const Key key{node->op.index(), input.dtype(), std::hash<std::string_view>()(filter->data().text())};
    keys_[node.get()] = key;
    std::vector<const Node*>& uses = uses_[key];
    const auto hasSameShape = [&](const Node* use) { return use->operands[0].shape() == input.shape(); };
    if (std::ranges::none_of(uses, hasSameShape)) uses.push_back(node.get());
  }
}

std::span<const Node* const> SharedFilters::usesOf(const Node& node) const {
  const auto key = keys_.find(&node);
  if (key == keys_.end() || uses_.at(key->second).size() < 2) return {};
  return uses_.at(key->second);
}

}  // namespace ingot
