#include "optimize/reordering.h"

#include <algorithm>

#include "support/overloaded.h"

namespace ingot::passes {

int countReorderedOperands(const Node& node) {
  if (const auto* gather = node.as<op::Gather>()) return gather->batchAxes == 0 ? 1 : 0;
  if (node.as<op::Mask>()) return 1;
  const bool anyOrder = node.as<op::Slice>() || node.as<op::Broadcast>() || node.as<op::Pad>() ||
                        node.as<op::Concat>() || node.as<op::Map>() || node.as<op::Reduce>() ||
                        node.as<op::ReduceWindow>() || node.as<op::Cumulate>() || node.as<op::TopK>() ||
                        node.as<op::Softmax>() || node.as<op::Normalize>();
  return anyOrder ? static_cast<int>(node.operands.size()) : 0;
}

Op reordered(Op op, const Dims& order) {
  const Dims placeOf = invertPermutation(order);
  std::visit(Overloaded{
                 [&](op::Slice& slice) {
                   slice = {permute(slice.starts, order), permute(slice.steps, order), permute(slice.shape, order)};
                 },
                 [&](op::Broadcast& broadcast) { broadcast.shape = permute(broadcast.shape, order); },
                 [&](op::Pad& pad) { pad = {permute(pad.before, order), permute(pad.after, order), pad.value}; },
                 [&](op::Reduce& reduce) {
                   reduce.axes = permute(placeOf, reduce.axes);
                   std::ranges::sort(reduce.axes);
                 },
                 [&](op::ReduceWindow& reduce) {
                   const std::vector<WindowAxis> window = reduce.window;
                   for (size_t i = 0; i < order.size(); ++i) reduce.window[i] = window[order[i]];
                 },
                 [&](auto& other) {
                   if constexpr (requires { other.axis; }) other.axis = static_cast<int>(placeOf[other.axis]);
                 },
             },
             op);
  return op;
}

Dims resultOrder(const Node& node, const Dims& order) {
  const auto* gather = node.as<op::Gather>();
  if (!gather) return order;
  // The indices' axes take the place of the gathered one.
  const int indexRank = node.operands[1].rank();
  Dims result;
  for (int64_t axis : order) {
    if (axis == gather->axis) {
      for (int i = 0; i < indexRank; ++i) result.push_back(axis + i);
    } else {
      result.push_back(axis < gather->axis ? axis : axis + indexRank - 1);
    }
  }
  return result;
}

}  // namespace ingot::passes
