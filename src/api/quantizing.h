#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "import/import.h"
#include "ingot/compile.h"

namespace ingot {

/// Refuses options that contradict each other.
void checkQuantizeOptions(const ModelOptions& model);

/// Puts the quantised graph in the float one's place, and adds the samples' files to those that the model comes from.
QuantizationInfo quantizeModel(ImportedModel& model, const std::filesystem::path& file, const ModelOptions& options,
                               const CompileOptions& context);

}  // namespace ingot
