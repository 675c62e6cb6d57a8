#pragma once

#include <unordered_set>

#include "import/onnx/model.h"

namespace ingot::onnx {

/// The node's inputs, and what its subgraphs capture.
std::vector<std::string_view> namesUsedBy(const NodeProto& node);
/// Those that its nodes use, and its outputs.
std::unordered_set<std::string_view> namesReadIn(const GraphProto& graph);

/// Drops the nodes that no output needs, sorts the rest if the file did not, and fills in the captures and what
/// becomes of each node's outputs. Subgraphs have been through this already. Refuses cycles and names that are defined
/// twice.
void orderNodes(GraphProto& graph);

}  // namespace ingot::onnx
