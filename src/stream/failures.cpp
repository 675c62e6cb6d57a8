#include "stream/failures.h"

#include <algorithm>

#include "graph/walks.h"
#include "import/axes.h"

namespace ingot::stream {

bool mayFail(const Node& node, const std::function<bool(Value)>& isArbitrary) {
  if (node.isAnyOf<op::Gather, op::Scatter>()) return isArbitrary(node.operands[1]);
  if (std::ranges::none_of(node.operands, isArbitrary)) return false;
  for (const Graph* body : bodiesOf(node)) {
    const Value trip = node.as<op::Loop>() ? body->inputs[0].value : Value();
    NodeSet arbitrary(body->nodes.size());
    const auto isArbitraryWithin = [&](Value value) -> bool { return arbitrary[value.node->id]; };
    for (const auto& inner : body->nodes) {
      if (mayFail(*inner, isArbitraryWithin)) return true;
      arbitrary[inner->id] =
          inner->as<op::Input>() ? inner->result() != trip : std::ranges::any_of(inner->operands, isArbitraryWithin);
    }
  }
  return false;
}

GraphBuilder::Values zerosLike(GraphBuilder& builder, std::span<const Value> values) {
  GraphBuilder::Values zeros;
  for (const Value value : values) zeros.push_back(filled(builder, value.shape(), Scalar::ofInteger(value.dtype(), 0)));
  return zeros;
}

}  // namespace ingot::stream
