// Cutting a model at named tensors. Each format's reader drops what lies outside before anything is imported.
#pragma once

#include <functional>

#include "import/import.h"

namespace ingot {

/// An input is NAME, or NAME=TYPE such as "x=float32:1x4". Refuses a name that is given twice.
Cut parseCut(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs);

/// For a name that is not among the model's `tensors`.
[[noreturn]] void refuseCut(std::string_view flag, const std::string& name, const std::vector<std::string>& tensors);
/// For a cut input that no output depends on.
[[noreturn]] void refuseUnusedCut(const std::string& name);

struct CutModel {
  std::function<ModelOutline(const Cut&)> outline;
  std::function<ImportedModel(const ImportOptions&)> import;
};

/// The options for importing the part alone. A new input whose declared type will not do gets the type that the part
/// before it computes. Outputs that feed states stay, and options for inputs that are cut away go.
ImportOptions settleCut(ImportOptions options, const CutModel& model);

}  // namespace ingot
