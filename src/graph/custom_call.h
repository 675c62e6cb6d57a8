// All that a custom operator's function is told, but for the addresses of its operands.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "graph/tensor.h"

namespace ingot {

/// real = scale * (stored - zeroPoint), with one pair for the tensor or one for each index along `axis`.
struct CustomScales {
  std::vector<float> scales;  ///< Empty for a tensor that is not quantised.
  std::vector<int64_t> zeroPoints;
  int axis = 0;
};

struct CustomInput {
  /// An optional input that the model leaves out keeps its position, but has no operand.
  bool present = true;
  CustomScales quantization;
};

struct CustomResult {
  TensorType type;
  CustomScales quantization;
};

struct CustomAttribute {
  std::string name;
  std::variant<Tensor, std::vector<std::string>> value;
};

enum class CustomConvention : uint8_t {
  Record,  ///< That of ingot_custom.h.
  /// void (const char* type, const uint8_t* options, int optionBytes, int inputs, int outputs, uint8_t** addresses,
  /// int* sizes)
  Arrays,
};

struct CustomCall {
  std::string type;  ///< The model's name for the operator.
  std::string function;
  CustomConvention convention = CustomConvention::Record;
  std::vector<CustomInput> inputs;
  std::vector<CustomResult> results;
  std::vector<CustomAttribute> attributes;
  std::string options;  ///< TFLite's, as raw bytes.
};

}  // namespace ingot
