// How Glow reads a TFLite model.
#pragma once

#include <string>
#include <vector>

#include "import/import.h"
#include "import/tflite/model.h"

namespace ingot::glow {

/// Rewrites the main subgraph as the options ask, in TFLite's own operators.
void adaptModel(tflite::Model& model, const ImportOptions& options, std::vector<std::string>& notes);

/// For the graph that was imported from `model`.
void namePlaceholders(Graph& graph, const tflite::Model& model);

}  // namespace ingot::glow
