// Which rule a node takes, and the rule for those that treat each row alone.
#include "stream/signals.h"

#include <algorithm>

#include "graph/interpreter.h"
#include "graph/tensor_names.h"
#include "import/axes.h"
#include "stream/node_axes.h"
#include "support/error.h"

namespace ingot::stream {
namespace {

/// Whether a row of the result may depend on other rows of the first operand, or lie elsewhere.
bool worksAlong(const Node& node, int axis) {
  if (node.results[0].rank() == node.operands[0].rank() && node.isAnyOf<op::Slice, op::Pad, op::Reduce>() &&
      node.results[0].shape[axis] != node.operands[0].shape()[axis]) {
    return true;
  }
  if (const auto* slice = node.as<op::Slice>()) return slice->steps[axis] != 1;
  if (const auto* pool = node.as<op::ReduceWindow>()) return pool->window[axis] != WindowAxis{};
  if (const auto* conv = node.as<op::Conv>()) return (axis == 1 || axis == 2) && conv->window[axis - 1] != WindowAxis{};
  if (node.as<op::Fourier>()) return axis == 1;
  return std::visit(
      [&](const auto& op) {
        if constexpr (requires { op.axis; }) return op.axis == axis;
        return false;
      },
      node.op);
}

/// For a node whose result has `extent` rows along `axis`.
Op resized(Op op, int axis, int64_t extent) {
  if (auto* slice = std::get_if<op::Slice>(&op)) slice->shape[axis] = extent;
  if (auto* broadcast = std::get_if<op::Broadcast>(&op)) broadcast->shape[axis] = extent;
  return op;
}

}  // namespace

void Signals::follow() {
  for (const State& state : model_.graph().states) bind(state.current, builder_.constant(state.initial));
  for (const auto& node : model_.graph().nodes) {
    if (!node->as<op::Input>()) follow(*node);
  }
}

void Signals::nameAfter(const Node& node) {
  builder_.setSources(node.sources);
  history_.setOwner(node.sources.empty() ? "" : node.sources.front());
}

void Signals::follow(const Node& node) {
  nameAfter(node);
  Results results;
  try {
    results = resultsOf(node);
    for (const Value result : node.allResults()) {
      const auto* signal = std::get_if<Signal>(&results[result.index]);
      const Shape& longer = model_.longer(node).results[result.index].shape;
      if (signal && withoutAxis(longer, signal->axis) != withoutAxis(result.shape(), signal->axis))
        throw Obstacle("its result grows with the signal along an axis other than time");
    }
  } catch (const Obstacle& obstacle) {
    results.assign(node.results.size(), obstacle);
  }
  for (const Value result : node.allResults()) {
    Counterpart& counterpart = results[result.index];
    if (auto* obstacle = std::get_if<Obstacle>(&counterpart); obstacle && !obstacle->node) obstacle->node = &node;
    const SharedName name = modelNameOf(model_.graph(), result);
    if (const auto* signal = std::get_if<Signal>(&counterpart);
        signal && name && name->shape == result.shape() && name->isInOrder()) {
      builder_.giveName(signal->block, nameFor(signal->block, name->text, name->quantization));
    }
    bind(result, std::move(counterpart));
  }
}

const Signal* Signals::carriedAs(Value value) const {
  const auto found = carried_.find(value);
  return found == carried_.end() ? nullptr : &found->second;
}

Value Signals::copyOf(Value value) const {
  if (const auto* obstacle = std::get_if<Obstacle>(&of(value))) throw Obstacle(*obstacle);
  if (signalOf(value)) throw Obstacle("each of its results depends on the whole signal");
  return std::get<Value>(of(value));
}

Signals::Results Signals::resultsOf(const Node& node) {
  const auto isSignal = [&](Value value) { return signalOf(value) != nullptr; };
  const auto first = std::ranges::find_if(node.operands, isSignal);
  const Signal* x = first == node.operands.end() ? nullptr : signalOf(*first);
  // A border may be made of single or reversed rows, which are no signals.
  if (x && node.as<op::Concat>() && worksAlong(node, x->axis)) return {concat(node, x->axis)};
  for (const Value operand : node.operands) {
    if (!isSignal(operand)) copyOf(operand);
  }
  const auto grows = [&](Value value) { return model_.grows(value); };
  const bool summarises =
      !x && std::ranges::any_of(node.operands, grows) && std::ranges::none_of(node.allResults(), grows);
  if (summarises || model_.measuresLength(node)) throw Obstacle("it depends on the length of the signal");
  if (!x) {
    Values operands;
    for (const Value operand : node.operands) operands.push_back(copyOf(operand));
    const Values copies = builder_.add(node.op, operands).allResults();
    return {copies.begin(), copies.end()};
  }

  if (node.as<op::Loop>()) return loop(node);
  if (node.as<op::Custom>()) throw Obstacle("nothing is known of which samples a custom operator reads");
  if (node.isAnyOf<op::If, op::Scatter, op::Mask, op::Append>())
    throw Obstacle("this primitive cannot take a signal a block at a time");
  if (!model_.hasTime(node.result()))
    throw Obstacle(node.isAnyOf<op::Slice, op::Gather>() ? "it picks samples at a fixed place in the signal"
                                                         : "it takes in the whole signal");
  if (node.as<op::Reshape>()) return {reshape(node, *x)};
  if (first != node.operands.begin() || !worksAlong(node, x->axis)) return rowByRow(node);
  if (x->groups > 1) throw Obstacle("it works along an axis in which a reshape has merged time with another");
  if (node.as<op::Slice>()) return {slice(node, *x)};
  if (node.as<op::Pad>()) return {pad(node, *x)};
  if (node.as<op::Gather>()) return {gather(node, *x)};
  if (node.as<op::Cumulate>()) return {cumulate(node, *x)};
  if (node.isAnyOf<op::Conv, op::ReduceWindow, op::Fourier>()) return {window(node, *x)};
  throw Obstacle("each of its results depends on the whole signal");
}

Signal Signals::align(std::span<const Value> values, Values& blocks) {
  std::optional<Signal> common;
  for (const Value value : values) {
    const Signal* signal = signalOf(value);
    if (!signal) continue;
    if (!common) common = Signal{signal->block, signal->axis, signal->groups, signal->extent, 0, 0, signal->ending};
    if (signal->rows() != common->rows() || signal->extent != common->extent)
      throw Obstacle(
          fmt::format("it joins signals of which a call has {} and {} samples", common->rows(), signal->rows()));
    common->delay = std::max(common->delay, History::leastDelay(*signal));
    common->settled = std::max(common->settled, signal->settled);
    common->ending = std::min(common->ending, signal->ending);
  }
  for (const Value value : values) {
    const Signal* signal = signalOf(value);
    blocks.push_back(signal ? history_.delayed(*signal, common->delay).block : Value());
  }
  return *common;
}

std::optional<Lead> Signals::leadAfter(const Node& node, const Signal& signal) const {
  if (signal.lead.rows == 0) return std::nullopt;
  if (node.isAnyOf<op::Transpose, op::Slice, op::Broadcast>()) return signal.lead;
  if (!node.as<op::Map>()) return std::nullopt;
  Lead lead = signal.lead;
  std::vector<Tensor> arguments;
  for (const Value operand : node.operands) {
    std::optional<Tensor> argument = Tensor::filled({}, lead.fill.value_or(Scalar::ofInteger(operand.dtype(), 0)));
    if (signalOf(operand) != &signal)
      argument = operand.type().elements() == 1 ? builder_.evaluate(copyOf(operand)) : std::nullopt;
    if (!argument) return std::nullopt;
    arguments.push_back(*argument);
  }
  if (lead.fill) lead.fill = evaluate(node.as<op::Map>()->body, arguments).at(0);
  return lead;
}

Signals::Results Signals::rowByRow(const Node& node) {
  const size_t first =
      std::ranges::find_if(node.operands, [&](Value x) { return signalOf(x); }) - node.operands.begin();
  const Signal& x = *signalOf(node.operands[first]);
  int axis = 0;
  while (axis < node.results[0].rank() && operandAxis(node, first, axis) != x.axis) ++axis;
  if (axis == node.results[0].rank()) throw Obstacle("it sums over the whole signal");

  Values operands;
  Signal result = x;
  if (const std::optional<Lead> lead = leadAfter(node, x)) {
    for (const Value operand : node.operands) operands.push_back(signalOf(operand) ? x.block : Value());
    result.lead = *lead;
  } else {
    result = align(node.operands, operands);
  }
  const int64_t extent = x.block.shape()[x.axis];
  for (size_t i = 0; i < operands.size(); ++i) {
    const Value operand = node.operands[i];
    const std::optional<int> along = operandAxis(node, i, axis);
    if (const Signal* signal = signalOf(operand)) {
      if (signal->axis != along || signal->groups != x.groups) throw Obstacle("it relates each sample to every other");
      if (node.as<op::Gather>() && i == 1) {
        operands[i] = history_.harmlessIndices(
            {.block = operands[i], .axis = signal->axis, .groups = signal->groups, .delay = result.delay});
      }
    } else if (!along || operand.shape()[*along] == 1) {
      operands[i] = copyOf(operand);
    } else {
      operands[i] = beside(operand, *along, result);
      if (!node.as<op::Map>()) operands[i] = builder_.broadcast(operands[i], replaced(operand.shape(), *along, extent));
    }
  }
  Results results;
  result.axis = axis;
  for (const Value block : builder_.add(resized(node.op, axis, extent), operands).allResults()) {
    result.block = block;
    results.emplace_back(result);
  }
  return results;
}

}  // namespace ingot::stream
