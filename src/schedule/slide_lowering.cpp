// The part of `BlockLowering` that handles the states of `op::Slide`.
#include <algorithm>
#include <unordered_set>

#include "graph/walks.h"
#include "kernels/elementwise/history.h"
#include "schedule/block_lowering.h"
#include "schedule/views.h"
#include "support/error.h"
#include "support/limits.h"

namespace ingot {
namespace {

int64_t rowCountOf(const Node& slide, size_t operand) {
  return slide.operands[operand].shape()[slide.as<op::Slide>()->axis];
}

/// A dense state whose window is read has room for the block right after its own rows.
bool hasRoomForBlock(const Node& node) {
  const auto* slide = node.as<op::Slide>();
  return slide && !slide->ring && !slide->starts.empty();
}

View tailOf(const Node& slide, const View& state) {
  return along(state, slide.as<op::Slide>()->axis, rowCountOf(slide, 0), rowCountOf(slide, 1));
}

}  // namespace

View BlockLowering::addSlidingState(const State& state) {
  const Node& node = *state.next.node;
  const auto& slide = *node.as<op::Slide>();
  Program& program = builder_.program();
  const auto add = [&](const TensorType& type) {
    const int64_t alignment = std::max<int64_t>(builder_.options().target.alignment(), 4);
    View view = addBuffer(program, state.name, Region::Mutable, type, alignment);
    program.states.push_back({.name = state.name, .type = type, .buffer = view.buffer});
    return view;
  };
  if (!slide.ring) {
    View view = add(state.current.type());
    if (hasRoomForBlock(node)) program.buffers[view.buffer].bytes += node.operands[1].type().bytes();
    bind(state.current, view);
    return view;
  }
  const HistoryRing ring(slide, state.current.type());
  if (ring.bytes() > std::min<int64_t>(limits::tensorBytes, INT32_MAX))
    overLimit("the history '{}' would take {} bytes, but must take less than 2 GiB", state.name, ring.bytes());
  const View bytes = add({DType::U8, {ring.bytes()}});
  bind(state.current, bytes);
  builder_.fill(program.reset, Scalar::ofInteger(DType::U8, 0), bytes, {state.name});
  const std::optional<Scalar> uniform = state.initial.uniformValue();
  const bool isZero = uniform && uniform->bits() == 0;
  return along({.buffer = bytes.buffer, .layout = ring.layout}, slide.axis, ring.room,
               isZero ? 0 : rowCountOf(node, 0));
}

void BlockLowering::placeBlocksOfSlides() {
  for (const Node* node : order_) {
    if (!hasRoomForBlock(*node)) continue;
    const View tail = tailOf(*node, viewOf(node->operands[0]));
    if (suits(node->operands[1], tail.layout)) destinations_.emplace(node->operands[1], tail);
  }
}

void BlockLowering::lowerSlide(const Node& node) {
  const auto& slide = *node.as<op::Slide>();
  if (slide.ring) return lowerRing(node);
  const View state = viewOf(node.operands[0]);
  if (hasRoomForBlock(node)) {
    builder_.copy(block_, viewOf(node.operands[1]), tailOf(node, state), node.sources);
    views_[node.result(1)] = along(state, slide.axis, slide.starts[0], slide.rows);
  } else if (countUses(graph_, node.result(0)) > 1) {
    views_[node.result(0)] = state;
    return shiftState(node, state);
  }
  unshifted_.emplace_back(&node, state);
}

void BlockLowering::lowerRing(const Node& node) {
  const auto& slide = *node.as<op::Slide>();
  std::vector<View> inputs;
  for (const Value operand : std::span(node.operands).subspan(1)) inputs.push_back(viewOf(operand));
  std::vector<View> outputs{viewOf(node.operands[0])};
  const TensorType& read = node.results[1];
  if (slide.starts.size() == 1) {
    const HistoryRing ring(slide, node.operands[0].type());
    View piece = along({.buffer = outputs[0].buffer, .layout = ring.layout}, slide.axis, 0, slide.rows);
    const int64_t rowBytes = strideBytes(piece, slide.axis);
    // A piece ends with the newest row at the latest.
    const int64_t lastStart = std::min(ring.room + ring.period - 1, ring.layout.type.shape[slide.axis] - slide.rows);
    piece.displacement = Displacement{ring.cursorOffset + 4, rowBytes, lastStart * rowBytes};
    views_[node.result(1)] = piece;
  } else {
    const Dims& order = slide.ring->order;
    const View stored = builder_.activation(node.sources, {read.dtype, permute(read.shape, order)});
    outputs.push_back(views_[node.result(1)] = transposed(stored, invertPermutation(order)));
  }
  block_.push_back({builder_.call(makeRingKernel(node, builder_.options()), inputs, outputs, node.sources)});
  builder_.program().layers.back().result = node.operands[1].type();
}

void BlockLowering::shiftState(const Node& node, const View& state) {
  const int axis = node.as<op::Slide>()->axis;
  const int64_t kept = rowCountOf(node, 0);
  const int64_t block = rowCountOf(node, 1);
  const bool holdsBlock = hasRoomForBlock(node);
  const View rows = along(state, axis, 0, kept + (holdsBlock ? block : 0));
  auto kernel = makeShiftKernel(rows.layout.type, axis, block, builder_.options());
  block_.push_back({builder_.call(std::move(kernel), {}, {rows}, node.sources)});
  if (!holdsBlock)
    builder_.copy(block_, viewOf(node.operands[1]), along(rows, axis, kept - block, block), node.sources);
}

void BlockLowering::finishSlides() {
  std::unordered_set<int> shifted;
  for (const auto& [node, state] : unshifted_) shifted.insert(state.buffer);
  const auto moveAside = [&](Value value) {
    if (!shifted.contains(viewOf(value).buffer)) return;
    const View aside = builder_.activation(value.node->sources, value.type());
    builder_.copy(block_, viewOf(value), aside, value.node->sources);
    views_[value] = aside;
  };
  for (const auto& [value, place] : carried_) moveAside(value);
  for (const auto& [node, state] : unshifted_) {
    if (!hasRoomForBlock(*node)) moveAside(node->operands[1]);
  }
  for (const auto& [node, state] : unshifted_) shiftState(*node, state);
}

}  // namespace ingot
