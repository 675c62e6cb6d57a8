#include "import/onnx/model.h"

#include "support/error.h"

namespace ingot::onnx {

int64_t checkedOpset(const ModelProto& model) {
  if (model.opsets.empty()) invalid("the ONNX model names no opset");
  return model.opsets.contains("") ? model.opsets.at("") : 0;
}

std::string_view nameOf(const NodeProto& node) {
  if (!node.name.empty()) return node.name;
  const auto named = std::ranges::find_if(node.outputs, [](std::string_view name) { return !name.empty(); });
  return named == node.outputs.end() ? node.type : *named;
}

std::string operatorNameOf(const NodeProto& node) {
  return node.domain.empty() ? std::string(node.type) : fmt::format("{}.{}", node.domain, node.type);
}

std::string describe(const NodeProto& node) {
  return fmt::format("node '{}' ({})", nameOf(node), operatorNameOf(node));
}

void visitNodes(const NodeProto& node, const std::function<void(const NodeProto&)>& visit) {
  visit(node);
  for (const AttributeProto& attribute : node.attributes) {
    if (!attribute.graph) continue;
    for (const NodeProto& inner : attribute.graph->nodes) visitNodes(inner, visit);
  }
}

}  // namespace ingot::onnx
