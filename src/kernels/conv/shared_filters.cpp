#include "kernels/conv/shared_filters.h"

#include <algorithm>
#include <string_view>

#include "graph/walks.h"
#include "kernels/conv/problem.h"

namespace ingot {
namespace {

/// Whether two products have the same numbers for their channels, beside the weights.
bool haveSameChannelConstants(const Node& a, const Node& b) {
  const auto ofChannels = [](const Node& node) {
    std::vector<Tensor> constants;
    for (const Value x : std::span(node.operands).subspan(2)) {
      if (x.stored() && x.type().elements() == x.shape().back()) constants.push_back(*x.stored());
    }
    return constants;
  };
  const bool hasSealedZero = !a.operands[1].constant() && isInteger(a.operands[0].dtype());
  return !hasSealedZero && productOf(a).inputZero == productOf(b).inputZero && ofChannels(a) == ofChannels(b);
}

}  // namespace

void SharedFilters::add(const Graph& graph) {
  ++graphs_;
  forEachNode(graph, [&](const Node& node) {
    if (!node.as<op::Conv>() && !node.as<op::MatMul>()) return;
    const Value input = node.operands[0];
    const Tensor* filter = node.operands[1].stored();
    if (!filter || filter->elements() == 0 || node.results[0].elements() == 0) return;

    const size_t hash = std::hash<std::string_view>()(filter->data().text());
    const Key key{node.op.index(), input.dtype(), hash + filter->seal().value_or(Seal{}).origin};
    keys_[&node] = key;
    auto& [uses, constantsDiffer] = filters_[key];
    if (!uses.empty() && !haveSameChannelConstants(*uses.front(), node)) constantsDiffer = true;
    const auto hasSameShape = [&](const Node* use) { return use->operands[0].shape() == input.shape(); };
    if (std::ranges::none_of(uses, hasSameShape)) uses.push_back(&node);
  });
}

std::optional<FilterSharing> SharedFilters::sharingOf(const Node& node) const {
  const auto key = keys_.find(&node);
  if (key == keys_.end()) return std::nullopt;
  const Filter& filter = filters_.at(key->second);
  FilterSharing sharing{.constantsDiffer = filter.constantsDiffer};
  if (graphs_ > 1 && filter.uses.size() > 1) sharing.uses = filter.uses;
  return sharing;
}

}  // namespace ingot
