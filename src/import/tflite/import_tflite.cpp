#include "import/tflite/import_tflite.h"

#include "import/input_options.h"
#include "import/tflite/operator_table.h"
#include "import/tflite/scope.h"

namespace ingot {
namespace tflite {
namespace {

std::optional<Quantization> portQuantization(const Encoding& encoding) {
  if (encoding.complex) unsupported("the input or output '{}' is complex", encoding.tensor);
  if (!isInteger(encoding.dtype) || encoding.scales.size() != 1 || encoding.scales[0] == 0) return {};
  return Quantization{encoding.scale(), encoding.zeroPoint()};
}

DeclaredInput declare(const TensorInfo& tensor) {
  std::vector<DeclaredDimension> dimensions;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const bool open = axis < tensor.signature.size() && tensor.signature[axis] < 0;
    dimensions.push_back({open ? std::nullopt : std::optional(tensor.shape[axis])});
  }
  return {tensor.name, tensor.encoding().dtype, dimensions, portQuantization(tensor.encoding())};
}

std::map<std::string, int> countOperators(const Model& model) {
  std::map<std::string, int> counts;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators) ++counts[op.name];
  }
  return counts;
}

Graph importMain(const Model& model, const ImportOptions& options, std::vector<std::string>& notes) {
  const Subgraph& main = model.subgraphs[0];
  if (main.outputs.empty()) invalid("the model has no outputs");
  std::vector<DeclaredInput> declared;
  for (const int input : main.inputs) declared.push_back(declare(main.tensors[input]));
  std::vector<std::string> outputNames;
  for (const int output : main.outputs) outputNames.push_back(main.tensors[output].name);

  GraphBuilder builder;
  InputOptions ports(options, declared, outputNames);
  const GraphBuilder::Values inputs = ports.addInputs(builder, notes);
  UnsupportedOperators unsupportedOperators;
  Variables variables(builder);
  int64_t operatorsImported = 0;
  const Context context{model, options.customOperators, builder, variables, unsupportedOperators, operatorsImported};
  const Bindings outputs = importSubgraph(context, 0, {inputs.begin(), inputs.end()});
  unsupportedOperators.throwIfAny();

  variables.updateStates();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorInfo& tensor = main.tensors[main.outputs[i]];
    const std::optional<Quantization> quantization = portQuantization(tensor.encoding());
    ports.addOutput(builder, tensor.name, outputs[i].tensor(), quantization);
  }
  return std::move(builder).finish();
}

}  // namespace
}  // namespace tflite

ImportedModel importTflite(const SharedBytes& contents, const ImportOptions& options) {
  const tflite::Model model = tflite::readModel(contents);
  ImportedModel imported{.format = "TFLite", .operatorCounts = tflite::countOperators(model)};
  imported.graph = tflite::importMain(model, options, imported.notes);
  return imported;
}

std::vector<TfliteOperatorInfo> supportedTfliteOperators() {
  std::vector<TfliteOperatorInfo> all;
  for (const tflite::OperatorFamily& family : tflite::operatorFamilies()) {
    for (const tflite::OperatorEntry& entry : family.entries) all.push_back({entry.name, family.name, entry.limits});
  }
  return all;
}

}  // namespace ingot
