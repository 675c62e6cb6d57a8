// What the operators of TFLite Micro's signal library have in common. Integers get the very bits that it gives.
#pragma once

#include "import/tflite/operation.h"

namespace ingot::tflite {

constexpr int64_t longestSignal = 1 << 20;

/// Refuses another type, and a tensor that is empty or has fewer axes.
Value signalInput(const Operation& op, int input, DType dtype, int leastRank = 1);
/// As `signalInput`, with exactly one axis.
Value vectorInput(const Operation& op, int input, DType dtype);

/// What an operator keeps from one inference to the next. It starts as zeros, and is named after the operator's output.
class OperatorState {
 public:
  OperatorState(const Operation& op, std::string_view role, const TensorType& type);

  Value value() const { return variables_.read(name_); }
  void update(Value next) const { variables_.assign(name_, next); }

 private:
  Variables& variables_;
  std::string name_;
};

}  // namespace ingot::tflite
