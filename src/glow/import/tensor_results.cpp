// Under which names Glow's profile has each of a model's tensors.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "glow/import/dialect.h"
#include "glow/import/name_table.h"
#include "import/tflite/model.h"

namespace ingot::glow {
namespace {

std::string resultName(std::string_view node, size_t result) {
  return fmt::format("{}:{}", NameTable().take(node), result);
}

}  // namespace

std::vector<GlowTensor> computedTensors(const onnx::GraphProto& model) {
  std::vector<GlowTensor> tensors;
  std::map<std::string_view, size_t> positions;
  for (const onnx::NodeProto& node : model.nodes) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      GlowTensor tensor{.name = std::string(node.outputs[i]), .results = {resultName(glowNameOf(node), i)}};
      // Glow has no node for some, and merges a batch normalisation into the convolution before it.
      const bool mayVanish = node.type == "BatchNormalization" || node.type == "Identity" || node.type == "Dropout";
      if (mayVanish && i == 0 && !node.inputs.empty() && positions.contains(node.inputs[0]))
        std::ranges::copy(tensors[positions[node.inputs[0]]].results, std::back_inserter(tensor.results));
      positions[node.outputs[i]] = tensors.size();
      tensors.push_back(std::move(tensor));
    }
  }
  return tensors;
}

std::vector<GlowTensor> computedTensors(const tflite::Model& model) {
  const tflite::Subgraph& main = model.main();
  std::vector<GlowTensor> tensors;
  for (const tflite::Operator& op : main.operators) {
    const std::string node = glowNameOf(op, main);
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      GlowTensor& tensor = tensors.emplace_back(GlowTensor{.name = main.tensors[op.outputs[i]].name});
      // A fused activation is a node of its own.
      for (const char* ending : {".RELU", ".RELU6", ".RELU_N1_TO_1", ".TANH", ""})
        tensor.results.push_back(resultName(node + ending, i));
    }
  }
  return tensors;
}

void reportTensors(std::vector<GlowTensor> computed, const Graph& before, const Graph& after,
                   const std::function<void(const GlowTensor&)>& listener) {
  for (const Port& input : before.inputs) {
    const std::string& placeholder = std::ranges::find(after.inputs, input.value, &Port::value)->name;
    listener({input.name, placeholder, true, {placeholder + ":0"}});
  }
  for (GlowTensor& tensor : computed) {
    const auto output = std::ranges::find(before.outputs, tensor.name, &Port::name);
    if (output != before.outputs.end()) tensor.placeholder = after.outputs[output - before.outputs.begin()].name;
    listener(tensor);
  }
}

}  // namespace ingot::glow
