#include "stream/whole_model.h"

#include <algorithm>

#include "import/axes.h"
#include "import/input_options.h"
#include "stream/signal.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot::stream {
namespace {

/// In samples. The first that is long enough for the model's windows is taken.
constexpr std::array<int64_t, 3> trialLengths{1 << 11, 1 << 15, 1 << 19};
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

/// The axes of a reshape's result that have a part of one of its operand's.
uint32_t axesAfterReshape(const Shape& from, int axis, const Shape& to) {
  const int64_t outer = elementCount(part(from, 0, axis));
  uint32_t axes = 0;
  for (int i = 0; i < std::ssize(to); ++i) {
    const int64_t before = elementCount(part(to, 0, i));
    if (before < outer * from[axis] && before * to[i] > outer) axes |= 1U << i;
  }
  return axes;
}

uint32_t axesOfResult(const Node& node, int result, size_t operand, int axis) {
  const Shape& shape = node.results[result].shape;
  if (node.as<op::Reshape>()) return axesAfterReshape(node.operands[0].shape(), axis, shape);
  const int64_t extent = node.operands[operand].shape()[axis];
  if (const auto* loop = node.as<op::Loop>(); loop && (loop->trips == extent || stepsAlong(*loop, operand, axis)))
    return result < loop->carried ? 0 : 1;
  if (const auto* gather = node.as<op::Gather>(); gather && operand == 0 && gather->axis == axis)
    return ((1U << (node.operands[1].rank() - gather->batchAxes)) - 1) << axis;
  if (node.as<op::Loop>() || node.as<op::If>() || node.as<op::Custom>() || node.as<op::Scatter>()) {
    const auto same = std::ranges::find(shape, extent);
    return same == shape.end() ? 0 : 1U << (same - shape.begin());
  }
  for (int i = 0; i < std::ssize(shape); ++i) {
    if (operandAxis(node, operand, i) == axis) return 1U << i;
  }
  return 0;
}

}  // namespace

std::string describe(const Node& node) {
  if (node.sources.empty()) return fmt::format("a node ({})", nameOf(node.op));
  return fmt::format("the node '{}' ({})", node.sources.front(), nameOf(node.op));
}

bool takesRowOfTrip(const op::Loop& loop, const Node& reader, int axis) {
  const auto* gather = reader.as<op::Gather>();
  return gather && gather->axis == axis && reader.operands[1] == loop.body->inputs[0].value;
}

bool stepsAlong(const op::Loop& loop, size_t operand, int axis) {
  return std::ranges::any_of(loop.body->nodes, [&](const auto& reader) {
    return takesRowOfTrip(loop, *reader, axis) && reader->operands[0] == loop.body->inputs[operand + 1].value;
  });
}

std::optional<int> operandAxis(const Node& node, size_t operand, int axis) {
  const auto unless = [&](bool excluded) { return excluded ? std::nullopt : std::optional(axis); };
  const int last = node.results[0].rank() - 1;
  if (const auto* transpose = node.as<op::Transpose>()) return transpose->permutation[axis];
  if (node.as<op::Conv>()) return unless(operand == 1 || (operand == 0 && axis == last));
  if (node.as<op::Fourier>()) return unless(operand == 1 || axis > 1);
  if (node.as<op::Trees>()) return unless(axis > 0);
  if (node.as<op::MatMul>()) return unless((operand == 0 && axis == last) || (operand == 1 && axis == last - 1));
  if (node.as<op::BlockMatMul>()) return unless(operand == 0 ? axis == last : operand < 4);
  if (const auto* gather = node.as<op::Gather>()) {
    const int indexAxes = node.operands[1].rank() - gather->batchAxes;
    const bool isOfIndices = axis >= gather->axis && axis < gather->axis + indexAxes;
    if (axis < gather->batchAxes) return axis;
    if (isOfIndices != (operand == 1)) return std::nullopt;
    return isOfIndices ? axis - gather->axis + gather->batchAxes : axis < gather->axis ? axis : axis - indexAxes + 1;
  }
  return unless(node.operands[operand].rank() != last + 1);
}

WholeModel::WholeModel(const WholeGraphs& import, std::span<const StreamedInput> inputs)
    : inputs_(inputs.begin(), inputs.end()) {
  const int64_t shortestBlock = std::ranges::min(inputs, {}, &StreamedInput::block).block;
  std::optional<Error> firstError;
  for (const int64_t length : trialLengths) {
    try {
      if (importAt(import, std::max(ceilDiv(length, shortestBlock), fewestGrowingRows))) return;
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::Invalid) throw;
      if (!firstError) firstError = error;
    }
  }
  if (firstError) throw Error(*firstError);
  unsupported("the model cannot be streamed: which nodes it has depends on the length of its signal");
}

WholeModel WholeModel::bodyOf(const Node& loop) const {
  WholeModel body;
  body.graph_ = *loop.as<op::Loop>()->body;
  if (isOpen()) body.longer_ = *longer(loop).as<op::Loop>()->body;
  return body;
}

bool WholeModel::importAt(const WholeGraphs& import, int64_t blocks) {
  graph_ = import(blocks);
  longer_.reset();
  checkInputs();
  const auto mayBeOpen = [&](const Port& input) {
    const StreamedInput* stream = streamOf(input);
    return stream && input.value.shape()[stream->axis] == blocks * stream->block;
  };
  if (std::ranges::any_of(graph_.inputs, mayBeOpen)) {
    Graph longer = import(2 * blocks);
    const auto type = [](const Port& port) { return port.value.type(); };
    if (!std::ranges::equal(graph_.inputs, longer.inputs, {}, type, type)) longer_ = std::move(longer);
  }
  if (!longer_) findTimeAxes();
  return !longer_ || areAlike(graph_, *longer_);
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

bool WholeModel::measuresLength(const Node& node) const {
  const Node& other = longer(node);
  if (&other == &node) return false;
  if (const Expr* formula = expressionOf(node.op)) return !sameStructure(*formula, *expressionOf(other.op));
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
