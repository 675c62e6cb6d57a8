// The part of `BlockLowering` that handles loops, branches and the values that they carry.
#include <algorithm>
#include <unordered_set>

#include "schedule/block_lowering.h"
#include "schedule/in_place.h"
#include "schedule/regions.h"
#include "schedule/views.h"

namespace ingot {
namespace {

/// The row along `axis` that the trip of the loop at `depth` picks, without that axis.
View rowForEachTrip(View view, int axis, int depth) {
  Layout& layout = view.layout;
  view.advance.resize(depth + 1);
  view.advance[depth] += strideBytes(view, axis);
  layout.type.shape.erase(layout.type.shape.begin() + axis);
  layout.strides.erase(layout.strides.begin() + axis);
  return view;
}

/// From the first step that touches each buffer to the last.
using StepsOfBuffers = std::unordered_map<int, Range>;

StepsOfBuffers stepsOfBuffers(const Block& block) {
  StepsOfBuffers steps;
  for (int64_t now = 0; now < std::ssize(block); ++now) {
    forEachView(block[now], [&](const View& view, Access) {
      steps.try_emplace(view.buffer, Range{now, now}).first->second.end = now + 1;
    });
  }
  return steps;
}

/// Whether the block has done with the buffer `place` by the time that it begins the buffer `computed`.
bool canComputeIn(int place, int computed, const Block& block, const StepsOfBuffers& steps) {
  if (!steps.contains(computed)) return false;
  const int64_t first = steps.at(computed).begin;
  const int64_t free = steps.contains(place) ? steps.at(place).end : 0;
  const auto* call = std::get_if<Call>(&block[first].action);
  return free <= first || (free == first + 1 && call && canShareBuffer(*call, place, computed));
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
      copy(node.operands[i], initial, view, node.sources);
      inner.carry(body.outputs[i].value, view);
      views_[node.result(i)] = view;
    }
    inner.bind(body.inputs[i + 1].value, view);
  }
  for (int i = loop.carried; i < node.results.size(); ++i) {
    const View collected = place(node.result(i), LayoutNeed::Dense);
    if (loop.conditional)
      fill(Scalar::ofInteger(node.results[i].dtype, 0), collected, demand_.of(node.result(i)), node.sources);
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
  if (carried_.empty()) return;
  std::unordered_set<int> old;
  for (const auto& [value, place] : carried_) old.insert(place.buffer);

  // All carried values change at once, so one that still lies in an old one moves aside first.
  std::vector<View> computed;
  std::unordered_map<int, int> holders;
  for (const auto& [value, place] : carried_) {
    const View& view = viewOf(value);
    computed.push_back(old.contains(view.buffer) ? builder_.activation(value.node->sources, value.type()) : view);
    copy(value, view, computed.back(), value.node->sources);
    ++holders[computed.back().buffer];
  }

  const StepsOfBuffers steps = stepsOfBuffers(block_);
  std::unordered_map<int, int> moved;
  for (size_t i = 0; i < carried_.size(); ++i) {
    const auto& [value, place] = carried_[i];
    const int buffer = computed[i].buffer;
    if (holders[buffer] == 1 && isWholeOwnBuffer(computed[i]) && canComputeIn(place.buffer, buffer, block_, steps)) {
      moved.emplace(buffer, place.buffer);
    } else {
      // An old length may be gone by now.
      const auto isOld = [&](const Prefix::Term& term) { return old.contains(viewOf(term.length).buffer); };
      const bool needsOld = std::ranges::any_of(
          demand_.of(value), [&](const Prefix& prefix) { return std::ranges::any_of(prefix.terms, isOld); });
      needsOld ? builder_.copy(block_, computed[i], place, value.node->sources)
               : copy(value, computed[i], place, value.node->sources);
    }
  }
  replaceBuffers(block_, [&](int buffer) { return moved.contains(buffer) ? moved.at(buffer) : buffer; });
}

bool BlockLowering::isWholeOwnBuffer(const View& view) const {
  const Buffer& buffer = builder_.program().buffers[view.buffer];
  const bool isComputedHere = view.buffer >= firstOwnBuffer_ && buffer.region == workingRegion(builder_.program());
  return isComputedHere && view.layout.meets(LayoutNeed::Dense) && view.layout.type.bytes() == buffer.bytes;
}

}  // namespace ingot
