#pragma once

#include "import/import.h"
#include "import/tflite/model.h"

namespace ingot::tflite {

/// Keeps of the main subgraph only what the cut's outputs need from its inputs on, and what updates the variables that
/// this part reads.
void cutSubgraph(Model& model, const Cut& cut);

}  // namespace ingot::tflite
