#pragma once

#include "import/import.h"
#include "ingot/options.h"

namespace ingot {

/// The model and those of `options.then`, as one.
ImportedModel importChain(const ModelSource& first, const ModelOptions& options);

}  // namespace ingot
