#include "import/tflite/import_tflite.h"

#include "import/glow/tflite_conventions.h"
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

/// Options that are left out name subgraph 0.
std::vector<int> subgraphsCalledBy(const Operator& op) {
  if (op.name == "IF") {
    const auto* options = op.stored->options_as_IfOptions();
    return options ? std::vector{options->thenSubgraph(), options->elseSubgraph()} : std::vector{0};
  }
  if (op.name == "WHILE") {
    const auto* options = op.stored->options_as_WhileOptions();
    return options ? std::vector{options->conditionSubgraph(), options->bodySubgraph()} : std::vector{0};
  }
  if (op.name == "CALL_ONCE") {
    const auto* options = op.stored->options_as_CallOnceOptions();
    return {options ? options->subgraph() : 0};
  }
  const auto* options = op.stored->moreOptions_as_CompositeOptions();
  if (op.name == "STABLEHLO_COMPOSITE" && options) return {options->subgraph()};
  return {};
}

void addToExpansion(const Model& model, int index, Expansion& expansion) {
  const Subgraph& subgraph = model.subgraph(index);
  expansion.addBody(&subgraph, fmt::format("subgraph {}", index), [&] {
    for (const Operator& op : subgraph.operators) {
      expansion.addNode();
      for (const int called : subgraphsCalledBy(op)) addToExpansion(model, called, expansion);
    }
  });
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
  Expansion expansion;
  addToExpansion(model, 0, expansion);
  const Context context{model, options.customOperators, builder, variables, unsupportedOperators, expansion};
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
  tflite::Model model = tflite::readModel(contents);
  ImportedModel imported{.format = "TFLite", .operatorCounts = tflite::countOperators(model)};
  if (options.glow.enabled) glow::adaptModel(model, options, imported.notes);
  imported.graph = tflite::importMain(model, options, imported.notes);
  if (options.glow.enabled) glow::namePlaceholders(imported.graph, model);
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
