#include "schedule/destinations.h"

#include "schedule/views.h"

namespace ingot {

std::vector<View> partsWithin(const Node& node, const View& result) {
  if (const auto* pad = node.as<op::Pad>()) return {window(result, pad->before, node.operands[0].shape())};
  const int axis = node.as<op::Concat>()->axis;
  std::vector<View> parts;
  int64_t start = 0;
  for (const Value part : node.operands) {
    parts.push_back(along(result, axis, start, part.shape()[axis]));
    start += part.shape()[axis];
  }
  return parts;
}

void propagateDestinations(std::span<const Node* const> order, Destinations& destinations,
                           const std::function<bool(Value, const Layout&)>& suits,
                           const std::function<View(const Node&)>& allocate) {
  const auto offer = [&](Value value, const std::optional<View>& view) {
    if (view && view->layout.meets(LayoutNeed::DenseLastAxis) && suits(value, view->layout)) {
      destinations.emplace(value, *view);
    }
  };
  for (size_t position = order.size(); position-- > 0;) {
    const Node& node = *order[position];
    if (node.as<op::Concat>() || node.as<op::Pad>()) {
      if (!destinations.contains(node.result())) destinations.emplace(node.result(), allocate(node));
      const std::vector<View> parts = partsWithin(node, destinations.at(node.result()));
      for (size_t i = 0; i < parts.size(); ++i) offer(node.operands[i], parts[i]);
    } else if (const auto found = destinations.find(node.result()); found != destinations.end()) {
      if (const auto* mask = node.as<op::Mask>(); mask && !mask->fill) {
        offer(node.operands[0], found->second);
      } else if (node.as<op::Reshape>()) {
        offer(node.operands[0], reshaped(found->second, node.operands[0].shape()));
      } else if (const auto* transpose = node.as<op::Transpose>()) {
        offer(node.operands[0], transposed(found->second, invertPermutation(transpose->permutation)));
      }
    }
  }
}

}  // namespace ingot
