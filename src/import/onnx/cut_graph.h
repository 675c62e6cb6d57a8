#pragma once

#include "import/import.h"
#include "import/onnx/model.h"

namespace ingot::onnx {

/// Keeps only what the cut's outputs need from its inputs on. The cut must outlive the graph.
void cutGraph(GraphProto& graph, const Cut& cut);

}  // namespace ingot::onnx
