// Strings. A tensor of them is imported as int64 indices into its labels, and may be moved, encoded or given out.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "import/onnx/model.h"
#include "import/onnx/operand.h"

namespace ingot::onnx {

/// A constant whose labels are its distinct strings, in the order of their first use.
Operand constantStrings(GraphBuilder& builder, std::span<const std::string_view> strings, Shape shape);

/// Nothing for a tensor of another type.
std::optional<Operand> readStrings(GraphBuilder& builder, const TensorProto& tensor);

/// The labels that the node's results take over from its inputs, if any. Refuses a node that would compute with them.
SharedLabels labelsMovedBy(const NodeProto& node, const Operands& inputs);

/// For an input of strings: all that the graph's encoders compare it with.
SharedLabels categoriesOf(const GraphProto& graph, std::string_view input);

}  // namespace ingot::onnx
