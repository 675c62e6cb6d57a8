#include "import/tflite/import_tflite.h"

#include <algorithm>
#include <cctype>

#include "import/dialect.h"
#include "import/input_options.h"
#include "import/tflite/calls.h"
#include "import/tflite/cut_subgraph.h"
#include "import/tflite/operator_table.h"
#include "import/tflite/scope.h"
#include "import/tflite/signatures.h"

namespace ingot {
namespace tflite {
namespace {

std::optional<Quantization> portQuantization(const Encoding& encoding) {
  if (encoding.complex) unsupported("the input or output '{}' is complex", encoding.tensor);
  if (!isInteger(encoding.dtype) || encoding.scales.size() != 1 || encoding.scales[0] == 0) return {};
  return Quantization{.scale = encoding.scale(), .zeroPoint = encoding.zeroPoint(), .tiesToEven = false};
}

DeclaredInput declare(const TensorInfo& tensor, const ImportOptions& options) {
  // An older file does not tell a scalar from a tensor of any rank, so the user may.
  const bool mayBeOpen = tensor.shape.empty() && !tensor.stored->hasRank() && options.inputShapes.contains(tensor.name);
  if (tensor.rankIsOpen || mayBeOpen)
    return {tensor.name, tensor.encoding().dtype, std::nullopt, portQuantization(tensor.encoding())};
  std::vector<DeclaredDimension> dimensions;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const bool open = axis < tensor.signature.size() && tensor.signature[axis] < 0;
    dimensions.push_back({open ? std::nullopt : std::optional(tensor.shape[axis])});
  }
  return {tensor.name, tensor.encoding().dtype, dimensions, portQuantization(tensor.encoding())};
}

DeclaredTensor outlineOf(const TensorInfo& tensor, std::string signatureName) {
  DeclaredTensor declared{
      tensor.name, schema::EnumNameElementType(tensor.stored->type()), {}, std::move(signatureName)};
  for (char& letter : declared.dtype) letter = static_cast<char>(std::tolower(letter));
  if (declared.dtype.empty()) declared.dtype = "?";
  if (tensor.rankIsOpen) return declared;
  declared.shape.emplace();
  for (const int64_t extent : tensor.signature.empty() ? tensor.shape : tensor.signature) {
    declared.shape->push_back(extent < 0 ? "?" : std::to_string(extent));
  }
  return declared;
}

ModelOutline outlineOf(const Model& model) {
  const Subgraph& main = model.main();
  ModelOutline outline{.format = "TFLite",
                       .operatorCounts = countOperators(model, model.chosen.subgraph),
                       .signature = model.chosen.name};
  for (const int i : main.inputs)
    outline.inputs.push_back(outlineOf(main.tensors[i], signatureNameOf(i, model.chosen.inputs)));
  for (const int i : main.outputs)
    outline.outputs.push_back(outlineOf(main.tensors[i], signatureNameOf(i, model.chosen.outputs)));
  for (const Signature& signature : model.signatures) outline.signatures.push_back(signature.name);
  return outline;
}

void importMain(const Model& model, const ImportOptions& options, ImportedModel& imported) {
  const Subgraph& main = model.main();
  if (main.outputs.empty()) invalid("the model has no outputs");
  std::vector<DeclaredInput> declared;
  for (const int input : main.inputs) declared.push_back(declare(main.tensors[input], options));
  std::vector<std::string> outputNames;
  for (const int output : main.outputs) outputNames.push_back(main.tensors[output].name);

  GraphBuilder builder;
  InputOptions ports(options, declared, outputNames);
  const GraphBuilder::Values inputs = ports.addInputs(builder, imported.notes);
  UnsupportedOperators unsupportedOperators;
  Variables variables(builder);
  Expansion expansion;
  addToExpansion(model, model.chosen.subgraph, expansion);
  const Context context{model, options.customOperators, builder, variables, unsupportedOperators, expansion};
  const Bindings outputs = importSubgraph(context, model.chosen.subgraph, {inputs.begin(), inputs.end()});
  unsupportedOperators.throwIfAny();

  variables.updateStates();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorInfo& tensor = main.tensors[main.outputs[i]];
    const std::optional<Quantization> quantization = portQuantization(tensor.encoding());
    ports.addOutput(builder, tensor.name, outputs[i].tensor(), quantization);
  }
  imported.graph = std::move(builder).finish();
  imported.stateQuantizations = variables.quantizations();
  for (const DeclaredInput& input : declared) {
    if (input.quantization && std::ranges::count(imported.graph.states, input.name, &State::name) > 0)
      imported.stateQuantizations[input.name] = *input.quantization;
  }
}

}  // namespace
}  // namespace tflite

ImportedModel importTflite(const SharedBytes& contents, const ImportOptions& options) {
  tflite::Model model = tflite::readModel(contents, options.signature);
  tflite::cutSubgraph(model, options.cut);
  ImportedModel imported{.outline = tflite::outlineOf(model)};
  if (const auto note = tflite::noteOnOtherSignatures(model); note && options.signature.empty())
    imported.notes.push_back(*note);
  if (options.dialect) options.dialect->prepare(model, options, imported.notes);
  tflite::importMain(model, tflite::withTensorNames(options, model), imported);
  if (options.dialect) options.dialect->finish(imported.graph, model);
  return imported;
}

ModelOutline outlineTflite(const SharedBytes& contents, const std::string& signature, const Cut& cut) {
  tflite::Model model = tflite::readModel(contents, signature);
  tflite::cutSubgraph(model, cut);
  return tflite::outlineOf(model);
}

std::vector<TfliteOperatorInfo> supportedTfliteOperators() {
  std::vector<TfliteOperatorInfo> all;
  for (const tflite::OperatorFamily& family : tflite::operatorFamilies()) {
    for (const tflite::OperatorEntry& entry : family.entries) all.push_back({entry.name, family.name, entry.limits});
  }
  return all;
}

}  // namespace ingot
