#include "stream/whole_model.h"

#include <algorithm>

#include "import/axes.h"
#include "import/input_options.h"
#include "stream/node_axes.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot::stream {
namespace {

/// In samples. The first that suits the model's windows is taken. The last are for a model that needs whole frames,
/// such as of 160, 480 or 441 samples.
constexpr std::array<int64_t, 5> trialLengths{1 << 11, 1 << 15, 1 << 19, 512 * 9 * 25, 16 * 441 * 25};
/// A reshape does not show where a shorter axis goes.
constexpr int64_t fewestGrowingRows = 4;

bool areAlike(const Graph& graph, const Graph& longer);

bool areAlike(const Node& node, const Node& longer) {
  const auto id = [](Value value) { return std::pair(value.node->id, value.index); };
  const auto isLongEnough = [](const TensorType& a, const TensorType& b) {
    return std::ranges::equal(a.shape, b.shape, [](int64_t x, int64_t y) { return x == y || x >= fewestGrowingRows; });
  };
  return node.op.index() == longer.op.index() && std::ranges::equal(node.operands, longer.operands, {}, id, id) &&
         std::ranges::equal(node.results, longer.results, isLongEnough) &&
         (!node.as<op::Loop>() || areAlike(*node.as<op::Loop>()->body, *longer.as<op::Loop>()->body));
}

bool areAlike(const Graph& graph, const Graph& longer) {
  return std::ranges::equal(graph.nodes, longer.nodes, [](const auto& a, const auto& b) { return areAlike(*a, *b); });
}

/// Whether a slice begins elsewhere along an axis whose extents stay the same.
bool movesAlongFixedAxis(const Node& slice, const Node& longer) {
  for (int axis = 0; axis < slice.results[0].rank(); ++axis) {
    const bool isFixed = slice.operands[0].shape()[axis] == longer.operands[0].shape()[axis] &&
                         slice.results[0].shape[axis] == longer.results[0].shape[axis];
    if (isFixed && slice.as<op::Slice>()->starts[axis] != longer.as<op::Slice>()->starts[axis]) return true;
  }
  return false;
}

}  // namespace

WholeModel::WholeModel(const WholeGraphs& import, std::span<const StreamedInput> inputs, int64_t multiple)
    : inputs_(inputs.begin(), inputs.end()) {
  const int64_t shortestStep = stepOf(std::ranges::min(inputs, {}, stepOf));
  std::optional<Error> firstError;
  std::optional<int64_t> shortSteps;
  for (const int64_t length : trialLengths) {
    const int64_t steps = roundUp(std::max(ceilDiv(length, shortestStep), fewestGrowingRows), multiple);
    try {
      if (!importAt(import, steps)) continue;
      if (std::ranges::none_of(graph_.nodes, [&](const auto& node) { return outreachesSignal(*node); })) return;
      if (!shortSteps) shortSteps = steps;
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::Invalid && !shortSteps) throw;
      if (!firstError) firstError = error;
    }
  }
  // A result may be empty at every length.
  if (shortSteps && importAt(import, *shortSteps)) return;
  if (firstError) throw Error(*firstError);
  unsupported("the model cannot be streamed: which nodes it has depends on the length of its signal");
}

WholeModel WholeModel::bodyOf(const Node& loop) const {
  WholeModel body;
  body.graph_ = *loop.as<op::Loop>()->body;
  if (isOpen()) body.longer_ = *longer(loop).as<op::Loop>()->body;
  return body;
}

bool WholeModel::importAt(const WholeGraphs& import, int64_t steps) {
  graph_ = import(steps);
  longer_.reset();
  checkInputs();
  const auto mayBeOpen = [&](const Port& input) {
    const StreamedInput* stream = streamOf(input);
    return stream && input.value.shape()[stream->axis] == steps * stepOf(*stream);
  };
  if (std::ranges::any_of(graph_.inputs, mayBeOpen)) {
    Graph longer = import(2 * steps);
    const auto type = [](const Port& port) { return port.value.type(); };
    if (!std::ranges::equal(graph_.inputs, longer.inputs, {}, type, type)) longer_ = std::move(longer);
  }
  if (!longer_) findTimeAxes();
  return !longer_ || areAlike(graph_, *longer_);
}

bool WholeModel::outreachesSignal(const Node& node) const {
  if (node.results[0].elements() == 0) return true;
  const auto* pool = node.as<op::ReduceWindow>();
  for (int axis = 0; pool && axis < node.operands[0].rank(); ++axis) {
    const int64_t extent = node.operands[0].shape()[axis];
    if (extent != longer(node).operands[0].shape()[axis] && 2 * pool->window[axis].span() > extent) return true;
  }
  return false;
}

void WholeModel::checkInputs() {
  for (StreamedInput& stream : inputs_) {
    const auto port = std::ranges::find(graph_.inputs, stream.name, &Port::name);
    if (port == graph_.inputs.end()) {
      std::set<std::string> names;
      for (const Port& input : graph_.inputs) names.insert(input.name);
      refuseName("--stream", stream.name, "input", names);
    }
    const Value input = port->value;
    if (stream.axis < -input.rank() || stream.axis >= input.rank())
      usageError("--stream names axis {} of '{}', which is {}", stream.axis, stream.name, toString(input.type()));
    stream.axis = wrapAxis(stream.axis, input.rank());
    if (input.shape()[stream.axis] < 2) {
      usageError("--stream names axis {} of '{}', which is {}, but a signal has several samples along it", stream.axis,
                 stream.name, toString(input.type()));
    }
  }
}

const StreamedInput* WholeModel::streamOf(const Port& input) const {
  const auto found = std::ranges::find(inputs_, input.name, &StreamedInput::name);
  return found == inputs_.end() ? nullptr : &*found;
}

int64_t WholeModel::extentOf(const StreamedInput& stream) const {
  return std::ranges::find(graph_.inputs, stream.name, &Port::name)->value.shape()[stream.axis];
}

bool WholeModel::measuresLength(const Node& node) const {
  const Node& other = longer(node);
  if (&other == &node) return false;
  if (const Expr* formula = expressionOf(node.op)) return !sameStructure(*formula, *expressionOf(other.op));
  if (const auto* pad = node.as<op::Pad>()) return pad->value != other.as<op::Pad>()->value;
  if (node.as<op::Slice>()) return movesAlongFixedAxis(node, other);
  const Tensor* constant = node.result().constant();
  if (!constant || constant->elements() == 0) return false;
  const Tensor& changed = *other.result().constant();
  return grows(node.result()) ? constant->at(0) != changed.at(0) : *constant != changed;
}

bool WholeModel::hasTime(Value value) const {
  return isOpen() ? grows(value) : timeAxes_.empty() || timeAxes_[value.node->id][value.index] != 0;
}

void WholeModel::findTimeAxes() {
  timeAxes_.clear();
  for (const auto& node : graph_.nodes) timeAxes_.emplace_back(node->results.size());
  for (const Port& input : graph_.inputs) {
    if (const StreamedInput* stream = streamOf(input)) timeAxes_[input.value.node->id][0] = 1U << stream->axis;
  }
  for (const auto& node : graph_.nodes) {
    for (const Value result : node->allResults()) {
      uint32_t& axes = timeAxes_[node->id][result.index];
      for (size_t i = 0; i < node->operands.size(); ++i) {
        const Value operand = node->operands[i];
        for (int axis = 0; axis < operand.rank(); ++axis) {
          if (timeAxes_[operand.node->id][operand.index] >> axis & 1)
            axes |= axesOfResult(*node, result.index, i, axis);
        }
      }
      for (int axis = 0; axis < result.rank(); ++axis) {
        if (result.shape()[axis] <= 1) axes &= ~(1U << axis);
      }
    }
  }
}

}  // namespace ingot::stream
