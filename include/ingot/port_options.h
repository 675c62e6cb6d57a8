#pragma once

namespace ingot {

/// Other element types for a model's quantised inputs and outputs. The bundle converts.
struct PortOptions {
  /// As float32. It is rounded to the nearest count, with ties as in the model's format, and saturates.
  bool floatInputs = false;
  bool floatOutputs = false;
  /// uint8 as int8, with the zero point lowered by 128.
  bool uint8AsInt8 = false;
};

}  // namespace ingot
