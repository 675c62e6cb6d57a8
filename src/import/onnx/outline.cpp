#include "import/onnx/outline.h"

#include <unordered_set>

#include <fmt/core.h>

#include "import/onnx/tensor_reader.h"

namespace ingot::onnx {
namespace {

DeclaredTensor declaredTensorOf(const PortProto& port) {
  DeclaredTensor tensor{std::string(port.name), port.elementType == 0 ? "?" : nameOfCode(port.elementType)};
  if (!port.shape) return tensor;
  tensor.shape.emplace();
  for (const auto& [extent, symbol] : *port.shape) {
    tensor.shape->push_back(extent.value_or(-1) >= 0 ? std::to_string(*extent)
                                                     : std::string(symbol.empty() ? "?" : symbol));
  }
  return tensor;
}

}  // namespace

ModelOutline outlineOf(const ModelProto& model) {
  const int64_t opset = checkedOpset(model);
  ModelOutline outline{.format = opset == 0 ? "ONNX" : fmt::format("ONNX, opset {}", opset)};
  std::unordered_set<std::string_view> constants;
  for (const TensorProto& initializer : model.graph.initializers) constants.insert(initializer.name);
  for (const PortProto& port : model.graph.inputs) {
    if (!constants.contains(port.name)) outline.inputs.push_back(declaredTensorOf(port));
  }
  for (const PortProto& port : model.graph.outputs) outline.outputs.push_back(declaredTensorOf(port));
  for (const NodeProto& root : model.graph.nodes) {
    visitNodes(root, [&](const NodeProto& node) { ++outline.operatorCounts[operatorNameOf(node)]; });
  }
  return outline;
}

}  // namespace ingot::onnx
