#pragma once

#include <span>
#include <string_view>

#include "import/onnx/attributes.h"
#include "import/onnx/call.h"

namespace ingot::onnx {

struct Operator {
  /// Outside ONNX's own domain, "DOMAIN.NAME".
  std::string_view name;
  Results (*import)(const Call&);
  /// Their names, in the form of attributes.h. A node with any other is refused.
  std::string_view attributes;
  /// A sentence for the manual.
  std::string_view limits;
};

using OperatorTable = std::span<const Operator>;

// Each of these is a file in operators/.
OperatorTable activationOperators();
OperatorTable attentionOperators();
OperatorTable classicalOperators();
OperatorTable constantOperators();
OperatorTable controlFlowOperators();
OperatorTable convolutionOperators();
OperatorTable einsumOperators();
OperatorTable elementwiseOperators();
OperatorTable encoderOperators();
OperatorTable fusedAttentionOperators();
OperatorTable fusedLayerOperators();
OperatorTable indexingOperators();
OperatorTable linearModelOperators();
OperatorTable lossOperators();
OperatorTable matrixOperators();
OperatorTable movementOperators();
OperatorTable normalizationOperators();
OperatorTable poolingOperators();
OperatorTable quantizedOperators();
OperatorTable quantizedWeightOperators();
OperatorTable randomOperators();
OperatorTable recurrentOperators();
OperatorTable reductionOperators();
OperatorTable resizeOperators();
OperatorTable samplingOperators();
OperatorTable selectionOperators();
OperatorTable sequenceLayerOperators();
OperatorTable sequenceOperators();
OperatorTable shapeOperators();
OperatorTable signalOperators();
OperatorTable treeOperators();

/// Null if there is none.
const Operator* findOperator(std::string_view domain, std::string_view type);
/// For an operator that `findOperator` lacks.
std::string whyUnknown(std::string_view domain, std::string_view type);

}  // namespace ingot::onnx
