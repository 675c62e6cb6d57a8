#include "import/tflite/operator_table.h"

#include <algorithm>

namespace ingot::tflite {

std::span<const OperatorFamily> operatorFamilies() {
  static const std::vector<OperatorFamily> families = {
      layerOperators(),       poolingOperators(),    activationOperators(), normalizationOperators(),
      recurrentOperators(),   arithmeticOperators(), mathOperators(),       logicOperators(),
      reductionOperators(),   conversionOperators(), shapeOperators(),      movementOperators(),
      slicingOperators(),     indexingOperators(),   resizeOperators(),     controlFlowOperators(),
      detectionOperators(),   complexOperators(),    audioOperators(),      randomOperators(),
      signalFrameOperators(), signalBandOperators(),
  };
  return families;
}

const OperatorEntry* findOperator(std::string_view name) {
  for (const OperatorFamily& family : operatorFamilies()) {
    const auto entry = std::ranges::find(family.entries, name, &OperatorEntry::name);
    if (entry != family.entries.end()) return &*entry;
  }
  return nullptr;
}

}  // namespace ingot::tflite
