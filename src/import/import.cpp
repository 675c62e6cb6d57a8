#include "import/import.h"

#include <algorithm>

#include "import/custom_operators.h"
#include "import/cut.h"
#include "import/decompose/noise.h"
#include "import/file_format.h"
#include "import/float16.h"
#include "import/input_options.h"
#include "import/known_indices.h"
#include "import/onnx/import_onnx.h"
#include "import/ports/images.h"
#include "import/ports/quantized_ports.h"
#include "import/tflite/import_tflite.h"
#include "support/error.h"
#include "support/folding_budget.h"
#include "support/guard.h"
#include "support/mapped_file.h"

namespace ingot {
namespace {

ImportedModel importAsCut(const SharedBytes& contents, const std::filesystem::path& folder,
                          const ImportOptions& options) {
  return formatOf(contents, options.signature) == FileFormat::Tflite ? importTflite(contents, options)
                                                                     : importOnnx(contents, folder, options);
}

/// The seed is no input, but `--input-value` gives its first value as it does that of any state.
std::optional<Tensor> takeSeed(const SharedBytes& contents, ImportOptions& options) {
  const std::string name(seedName);
  if (!options.inputValues.contains(name)) return std::nullopt;
  const ModelOutline outline = outlineModel(contents, options.signature, options.cut);
  if (std::ranges::count(outline.inputs, name, &DeclaredTensor::name) > 0) return std::nullopt;
  return givenValue(name, seedType(), options.inputValues.extract(name).mapped());
}

ImportedModel importPart(const SharedBytes& contents, const std::filesystem::path& folder, ImportOptions options) {
  const std::optional<Tensor> seed = takeSeed(contents, options);
  const CutModel whole{[&](const Cut& cut) { return outlineModel(contents, options.signature, cut); },
                       [&](const ImportOptions& part) { return importAsCut(contents, folder, part); }};
  ImportedModel model = importAsCut(contents, folder, options.cut.empty() ? options : settleCut(options, whole));
  if (!seed) return model;
  const auto state = std::ranges::find(model.graph.states, seedName, &State::name);
  if (state == model.graph.states.end())
    invalid("--input-value names '{}', but the model draws no random numbers", seedName);
  state->initial = *seed;
  return model;
}

}  // namespace

ImportedModel importModel(const SharedBytes& contents, const std::filesystem::path& folder,
                          const ImportOptions& options) try {
  checkCustomOptions(options.customOperators);
  const FoldingBudget budget(limits::foldingSteps, limits::evaluationStepsOfImport);
  FoldingBudget::allowFor(std::ssize(contents.span()));
  ImportedModel model = importPart(contents, folder, options);
  quantizePorts(model, options);
  adaptImages(model, options, formatOf(contents, options.signature) == FileFormat::Onnx);
  model.graph = widenFloat16(std::move(model.graph));
  checkKnownIndices(model.graph);
  std::ranges::move(notesOnUnusedBindings(options.customOperators, model.graph), std::back_inserter(model.notes));
  return model;
} catch (const std::exception&) {
  rethrowAsError();
}

ModelOutline outlineModel(const SharedBytes& contents, const std::string& signature, const Cut& cut) {
  return formatOf(contents, signature) == FileFormat::Tflite ? outlineTflite(contents, signature, cut)
                                                             : outlineOnnx(contents, cut);
}

ImportedModel importModel(const std::filesystem::path& file, const ImportOptions& options) {
  refuseSavedModel(file);
  const SharedBytes contents = mapFile(file);
  const std::filesystem::path folder = file.has_parent_path() ? file.parent_path() : ".";
  return withContext(file.string(), [&] { return importModel(contents, folder, options); });
}

}  // namespace ingot
