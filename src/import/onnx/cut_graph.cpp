#include "import/onnx/cut_graph.h"

#include <unordered_set>

#include "import/cut.h"
#include "import/onnx/node_order.h"
#include "import/onnx/tensor_reader.h"

namespace ingot::onnx {
namespace {

std::vector<std::string> tensorNamesOf(const GraphProto& graph) {
  std::vector<std::string> names;
  for (const PortProto& input : graph.inputs) names.emplace_back(input.name);
  for (const TensorProto& initializer : graph.initializers) names.emplace_back(initializer.name);
  for (const NodeProto& node : graph.nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  std::erase(names, "");
  return names;
}

/// With the type that the file declares, if it does.
PortProto portNamed(const GraphProto& graph, std::string_view name) {
  for (const auto* ports : {&graph.inputs, &graph.outputs, &graph.valueInfo}) {
    const auto port = std::ranges::find(*ports, name, &PortProto::name);
    if (port != ports->end()) return *port;
  }
  return {name};
}

void makeInput(GraphProto& graph, const Cut::Input& input) {
  PortProto port = portNamed(graph, input.name);
  if (input.type) {
    port = {input.name, true, codeOfDtype(input.type->dtype), std::vector<DimensionProto>()};
    for (const int64_t extent : input.type->shape) port.shape->push_back({extent});
  }
  std::erase_if(graph.inputs, [&](const PortProto& other) { return other.name == input.name; });
  std::erase_if(graph.initializers, [&](const TensorProto& tensor) { return tensor.name == input.name; });
  for (NodeProto& node : graph.nodes) std::ranges::replace(node.outputs, port.name, std::string_view());
  graph.inputs.push_back(std::move(port));
}

}  // namespace

void cutGraph(GraphProto& graph, const Cut& cut) {
  if (cut.empty()) return;
  const std::vector<std::string> names = tensorNamesOf(graph);
  std::vector<PortProto> outputs;
  for (const std::string& name : cut.outputs) {
    if (std::ranges::count(names, name) == 0) refuseCut("--cut-output", name, names);
    outputs.push_back(portNamed(graph, name));
  }
  for (const Cut::Input& input : cut.inputs) {
    if (std::ranges::count(names, input.name) == 0) refuseCut("--cut-input", input.name, names);
    makeInput(graph, input);
  }
  if (!outputs.empty()) graph.outputs = std::move(outputs);
  orderNodes(graph);

  const std::unordered_set<std::string_view> used = namesReadIn(graph);
  for (const Cut::Input& input : cut.inputs) {
    if (!used.contains(input.name)) refuseUnusedCut(input.name);
  }
  const auto isUnused = [&](const auto& tensor) { return !used.contains(tensor.name); };
  std::erase_if(graph.inputs, isUnused);
  std::erase_if(graph.initializers, isUnused);
}

}  // namespace ingot::onnx
