#pragma once

#include <functional>

#include "import/import.h"
#include "ingot/options.h"

namespace ingot {

/// As `importWith`, but the graph takes a block of each of `options.streams`. `quantize`, if given, first sees
/// the model of whole signals.
ImportedModel importStreamed(const ModelSource& model, const ModelOptions& options,
                             const std::function<void(ImportedModel&)>& quantize);

}  // namespace ingot
