// Each file in operators/ converts one family, and ends with its table. An operator is one function and one row.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "import/tflite/operation.h"

namespace ingot::tflite {

struct OperatorEntry {
  std::string_view name;
  Results (*convert)(Operation&);
  std::string_view limits;  ///< A sentence for the manual, or empty.
};

struct OperatorFamily {
  std::string_view name;
  std::vector<OperatorEntry> entries;
};

OperatorFamily activationOperators();
OperatorFamily arithmeticOperators();
OperatorFamily audioOperators();
OperatorFamily complexOperators();
OperatorFamily controlFlowOperators();
OperatorFamily conversionOperators();
OperatorFamily detectionOperators();
OperatorFamily indexingOperators();
OperatorFamily layerOperators();
OperatorFamily logicOperators();
OperatorFamily mathOperators();
OperatorFamily movementOperators();
OperatorFamily normalizationOperators();
OperatorFamily poolingOperators();
OperatorFamily randomOperators();
OperatorFamily recurrentOperators();
OperatorFamily reductionOperators();
OperatorFamily resizeOperators();
OperatorFamily shapeOperators();
OperatorFamily signalBandOperators();
OperatorFamily signalFrameOperators();
OperatorFamily slicingOperators();

std::span<const OperatorFamily> operatorFamilies();
/// Null for an operator that is not supported.
const OperatorEntry* findOperator(std::string_view name);

}  // namespace ingot::tflite
