#pragma once

#include <functional>

#include "import/import.h"
#include "ingot/options.h"

namespace ingot {

/// The graph takes a block of each of `options.streams`. `readWhole` gives the model of whole signals.
ImportedModel importStreamed(const ModelSource& model, const ModelOptions& options,
                             const std::function<ImportedModel(const ModelOptions&)>& readWhole);

}  // namespace ingot
