#include "stream/node_axes.h"

#include <algorithm>

#include "import/axes.h"

namespace ingot::stream {
namespace {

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

}  // namespace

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

}  // namespace ingot::stream
