// The part of `BlockLowering` that handles loops, branches and the values that they carry.
#include <algorithm>

#include "schedule/block_lowering.h"
#include "schedule/in_place.h"
#include "schedule/views.h"

namespace ingot {
namespace {

/// The row along `axis` that the trip of the loop at `depth` picks, without that axis.
View rowForEachTrip(View view, int axis, int depth) {
  Layout& layout = view.layout;
  view.advance.resize(depth + 1);
  view.advance[depth] += layout.strides[axis] * sizeOf(layout.type.dtype);
  layout.type.shape.erase(layout.type.shape.begin() + axis);
  layout.strides.erase(layout.strides.begin() + axis);
  return view;
}

}  // namespace

void BlockLowering::lowerLoop(const Node& node, const op::Loop& loop) {
  const Graph& body = *loop.body;
  BlockLowering inner(body, builder_, depth_ + 1);
  Repeat repeat{.trips = loop.trips};
  const View counter = builder_.activation(node.sources, body.inputs[0].value.type());
  inner.bindTrip(body.inputs[0].value, counter, loop.trips);

  for (int i = 0; i < node.operands.size(); ++i) {
    View view = viewOf(node.operands[i]);
    if (i < loop.carried) {
      const View initial = std::exchange(view, builder_.activation(node.sources, node.results[i]));
      builder_.copy(block_, initial, view, node.sources);
      inner.carry(body.outputs[i].value, view);
      views_[node.result(i)] = view;
    }
    inner.bind(body.inputs[i + 1].value, view);
  }
  for (int i = loop.carried; i < node.results.size(); ++i) {
    const View collected = place(node.result(i), LayoutNeed::Dense);
    if (loop.conditional) builder_.fill(block_, Scalar::ofInteger(node.results[i].dtype, 0), collected, node.sources);
    inner.deliver(body.outputs[i].value, rowForEachTrip(collected, 0, depth_));
  }
  if (loop.trips == 0) return;

  repeat.body = std::move(inner).lower();
  if (loop.conditional) repeat.condition = viewOf(node.result(0));
  if (std::ranges::any_of(repeat.body, [&](const Step& step) { return touches(step, counter.buffer); })) {
    repeat.counter = counter;
  }
  block_.push_back({std::move(repeat)});
}

void BlockLowering::lowerIf(const Node& node, const op::If& choice) {
  std::vector<View> results;
  results.reserve(node.results.size());
  for (int i = 0; i < node.results.size(); ++i) results.push_back(place(node.result(i), LayoutNeed::Dense));
  const auto lowerSide = [&](const Graph& side) {
    BlockLowering inner(side, builder_, depth_);
    for (size_t i = 0; i < side.inputs.size(); ++i) inner.bind(side.inputs[i].value, viewOf(node.operands[i + 1]));
    for (size_t i = 0; i < results.size(); ++i) inner.deliver(side.outputs[i].value, results[i]);
    return std::move(inner).lower();
  };
  block_.push_back({Branch{viewOf(node.operands[0]), lowerSide(*choice.thenBranch), lowerSide(*choice.elseBranch)}});
}

std::optional<View> BlockLowering::rowOfTrip(const Node& node) {
  const auto& gather = *node.as<op::Gather>();
  const Value data = node.operands[0];
  if (node.operands[1] != trip_ || data.shape()[gather.axis] < trips_) return std::nullopt;
  return rowForEachTrip(viewOf(data), gather.axis, depth_ - 1);
}

void BlockLowering::finishCarried() {
  std::erase_if(carried_, [&](const Transfer& transfer) { return coincide(viewOf(transfer.first), transfer.second); });
  // All carried values change at once, so one that still lies in an old one moves aside first.
  std::vector<View> computed;
  for (const auto& [value, place] : carried_) {
    const View& view = viewOf(value);
    const bool inOld =
        std::ranges::any_of(carried_, [&](const Transfer& old) { return old.second.buffer == view.buffer; });
    computed.push_back(inOld ? builder_.activation(value.node->sources, value.type()) : view);
    builder_.copy(block_, view, computed.back(), value.node->sources);
  }
  for (size_t i = 0; i < carried_.size(); ++i) {
    const auto& [value, place] = carried_[i];
    const bool usedOnce = std::ranges::count(computed, computed[i].buffer, &View::buffer) == 1;
    if (!usedOnce || !computeInPlace(computed[i], place))
      builder_.copy(block_, computed[i], place, value.node->sources);
  }
}

bool BlockLowering::computeInPlace(const View& computed, const View& place) {
  const Buffer& buffer = builder_.program().buffers[computed.buffer];
  const bool isComputedHere = computed.buffer >= firstOwnBuffer_ && buffer.region == Region::Activations;
  const bool isWholeBuffer = computed.layout.meets(LayoutNeed::Dense) && computed.layout.type.bytes() == buffer.bytes;
  if (!isComputedHere || !isWholeBuffer) return false;
  const auto first = std::ranges::find_if(block_, [&](const Step& step) { return touches(step, computed.buffer); });
  if (first == block_.end()) return false;

  if (std::any_of(first + 1, block_.end(), [&](const Step& step) { return touches(step, place.buffer); })) return false;
  const auto* call = std::get_if<Call>(&first->action);
  if (touches(*first, place.buffer) && (!call || !canShareBuffer(*call, place.buffer, computed.buffer))) return false;
  replaceBuffers(block_, [&](int buffer) { return buffer == computed.buffer ? place.buffer : buffer; });
  return true;
}

}  // namespace ingot
