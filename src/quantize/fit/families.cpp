#include "quantize/fit/families.h"

#include <cmath>

#include "quantize/calibrate/statistics.h"
#include "quantize/layers.h"

namespace ingot::quantizer {
namespace {

/// For a move of one operand: whether its elements may come from other channels than those that they go to.
bool mixesChannels(const Node& node) {
  const int last = node.operands[0].rank() - 1;
  if (last < 0) return false;
  if (const auto* transpose = node.as<op::Transpose>()) return transpose->permutation[last] != last;
  if (const auto* pad = node.as<op::Pad>()) return pad->value.real() != 0 || pad->before[last] + pad->after[last] > 0;
  if (const auto* append = node.as<op::Append>()) return append->axis == last;
  if (const auto* mask = node.as<op::Mask>()) {
    const double fill = fillOfMask(node).value_or(0);
    return mask->axis == last || (fill != 0 && std::isfinite(fill));
  }
  if (const auto* gather = node.as<op::Gather>()) return gather->axis == last;
  if (const auto* top = node.as<op::TopK>()) return top->axis == last;
  if (const auto* window = node.as<op::ReduceWindow>()) return window->window[last] != WindowAxis();
  return node.as<op::Scatter>() && last == 0;
}

}  // namespace

Families::Families(const Graph& graph) {
  for (const Value value : realValuesOf(graph)) stored_[value] = addCopy(value);
  forEachOpenNode(graph, [&](const Graph&, const Node& node) {
    if (roleOf(node) == Role::Move) uniteMove(node);
    if (roleOf(node) == Role::Loop) uniteLoop(node);
  });
  for (const State& state : graph.states) uniteValues(state.current, state.next);
}

Families::Slot Families::addCopy(Value value) {
  values_.push_back(value);
  firstChannels_.push_back(channels_.add(channelsOf(value)));
  return families_.add(1);
}

void Families::unite(Slot a, Slot b) {
  families_.unite(a, b);
  const int64_t common = std::gcd(channelsOf(values_[a]), channelsOf(values_[b]));
  for (const Slot slot : {a, b}) {
    for (int64_t c = 0; c < channelsOf(values_[slot]); ++c)
      channels_.unite(firstChannels_[slot] + c, firstChannels_[a] + c % common);
  }
}

void Families::collapse(Slot slot) {
  for (int64_t c = 1; c < channelsOf(values_[slot]); ++c)
    channels_.unite(firstChannels_[slot], firstChannels_[slot] + c);
}

void Families::uniteValues(Value a, Value b) {
  if (has(a) && has(b)) unite(storedSlot(a), storedSlot(b));
}

void Families::collapseValue(Value value) {
  if (has(value)) collapse(storedSlot(value));
}

void Families::unitePart(Value whole, Value part, int64_t first, int64_t step) {
  if (!has(whole) || !has(part)) return;
  families_.unite(storedSlot(whole), storedSlot(part));
  for (int64_t c = 0; c < part.shape().back(); ++c) {
    channels_.unite(firstChannels_[storedSlot(whole)] + (first + c * step) % channelsOf(whole),
                    firstChannels_[storedSlot(part)] + c % channelsOf(part));
  }
}

void Families::uniteMove(const Node& node) {
  const Value result = node.result();
  const auto* concat = node.as<op::Concat>();
  if (const auto* slice = node.as<op::Slice>(); slice && result.rank() > 0)
    return unitePart(node.operands[0], result, slice->starts.back(), slice->steps.back());
  int64_t first = 0;
  for (const Value operand : node.operands) {
    if (concat && concat->axis == result.rank() - 1) {
      unitePart(result, operand, first, 1);
      first += operand.shape().back();
    } else {
      uniteValues(result, operand);
    }
  }
  if (mixesChannels(node)) collapseValue(result);
}

void Families::uniteLoop(const Node& node) {
  const op::Loop& loop = *node.as<op::Loop>();
  for (size_t i = 0; i < node.operands.size(); ++i) uniteValues(node.operands[i], loop.body->inputs[i + 1].value);
  for (int i = 0; i < std::ssize(node.results); ++i) {
    uniteValues(node.result(i), loop.body->outputs[i].value);
    if (i < loop.carried) uniteValues(node.result(i), loop.body->inputs[i + 1].value);
  }
}

}  // namespace ingot::quantizer
