#include "schedule/threading/narrowing.h"

#include <algorithm>
#include <deque>

#include "schedule/views.h"

namespace ingot {
namespace {

/// An extent of 1 is broadcast, and stays.
TensorType partOf(TensorType type, int axis, Range range) {
  if (type.shape[axis] > 1) type.shape[axis] = range.size();
  return type;
}

View partOf(const View& view, int axis, Range range) {
  if (view.layout.type.shape[axis] == 1) return view;
  Dims starts(view.layout.type.rank(), 0);
  starts[axis] = range.begin;
  return window(view, starts, partOf(view.layout.type, axis, range).shape);
}

Tensor partOf(const Tensor& tensor, int axis, Range range) {
  const int64_t extent = tensor.shape()[axis];
  if (extent == 1) return tensor;
  const TensorType type = partOf(tensor.type(), axis, range);
  int64_t stride = sizeOf(type.dtype);
  for (int inner = axis + 1; inner < type.rank(); ++inner) stride *= type.shape[inner];
  std::vector<std::byte> bytes;
  bytes.reserve(type.bytes());
  for (int64_t at = range.begin * stride; at < tensor.type().bytes(); at += extent * stride) {
    bytes.insert(bytes.end(), tensor.data().data() + at, tensor.data().data() + at + range.size() * stride);
  }
  return {type, SharedBytes(std::move(bytes))};
}

const View* viewOf(const Call& call, Value value) {
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const auto* source = std::get_if<Value>(&call.kernel->inputs()[i].source);
    if (source && *source == value) return &call.inputs[i];
  }
  return nullptr;
}

}  // namespace

std::optional<Call> narrowCall(ProgramBuilder& builder, const Call& call, int axis, Range range) {
  const Node& whole = *builder.program().layers[call.layer].node;
  const auto staysWhole = [&](int operand) { return operand == 0 && (whole.as<op::Conv>() || whole.as<op::MatMul>()); };

  Node node{.op = whole.op, .results = {partOf(whole.results[0], axis, range)}};
  std::deque<Node> operands;
  for (int i = 0; i < whole.operands.size(); ++i) {
    const Value x = whole.operands[i];
    const TensorType type = staysWhole(i) ? x.type() : partOf(x.type(), axis, range);
    Node& operand = operands.emplace_back(Node{.id = i, .op = op::Input{type}, .results = {type}});
    if (const Tensor* constant = x.constant()) {
      operand.op = op::Constant{staysWhole(i) ? *constant : partOf(*constant, axis, range)};
    }
    node.operands.push_back(operand.result());
  }

  std::shared_ptr<const Kernel> kernel = selectKernel(node, builder.options());
  std::vector<View> inputs;
  for (const auto& [source, need] : kernel->inputs()) {
    if (const Tensor* constant = constantOf(source)) {
      inputs.push_back(builder.kernelConstant(*constant));
      continue;
    }
    const int operand = std::get<Value>(source).node->id;
    const View* view = viewOf(call, whole.operands[operand]);
    if (!view) return std::nullopt;
    inputs.push_back(staysWhole(operand) ? *view : partOf(*view, axis, range));
    if (!inputs.back().layout.meets(need)) return std::nullopt;
  }
  const View output = partOf(call.outputs[0], axis, range);
  if (!output.layout.meets(kernel->outputNeed())) return std::nullopt;
  return builder.partOfLayer(call.layer, std::move(kernel), std::move(inputs), {output});
}

}  // namespace ingot
