// Inputs and outputs whose element type, in the bundle, is not the model's.
#pragma once

#include <optional>

#include "graph/builder.h"
#include "import/import.h"

namespace ingot {

/// The same real numbers in another format, as nearly as that holds them.
Value convertPort(GraphBuilder& builder, Value x, const PortFormat& from, const PortFormat& to);

/// Adds an input in the type that the options ask for, and gives it as the model's `type`.
Value addConvertedInput(GraphBuilder& builder, const std::string& name, const TensorType& type,
                        const std::optional<Quantization>& quantization, const ImportOptions& options);

void addConvertedOutput(GraphBuilder& builder, const Port& output, const PortOptions& options);

}  // namespace ingot
