#pragma once

#include <string>

#include "import/tflite/operation.h"

namespace ingot::tflite {

/// Whether the operator is a custom one that goes to a function of the application's.
bool isBoundToFunction(const CustomBindings& options, const Operator& op);
Results convertBoundOperator(const Operation& op);

/// For an operator that is neither bound nor in the table.
std::string whyUnknown(const Operator& op);

}  // namespace ingot::tflite
