#include <algorithm>

#include "glow/import/dialect.h"
#include "glow/import/name_table.h"

namespace ingot::glow {

std::string glowNameOf(const tflite::Operator& op, const tflite::Subgraph& graph) {
  if (op.outputs.empty() || std::ranges::count(graph.outputs, op.outputs[0]) > 0) {
    return op.name.substr(0, op.name.find(':'));
  }
  return graph.tensors[op.outputs[0]].name;
}

void namePlaceholders(Graph& graph, const tflite::Model& model) {
  const tflite::Subgraph& main = model.main();
  NameTable names;
  for (Port& input : graph.inputs) names.nameInput(input);
  for (const tflite::TensorInfo& tensor : main.tensors) {
    if (tensor.data.size() > 0) names.take(tensor.name);
  }
  for (const tflite::Operator& op : main.operators) {
    if (op.name == "SOFTMAX") names.addSoftmaxHelpers();
    names.addOperator(glowNameOf(op, main));
  }
  names.nameOutputs(graph.outputs);
}

}  // namespace ingot::glow
