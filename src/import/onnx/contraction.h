// Convolutions and matrix products of operands that may have been dequantised.
#pragma once

#include <functional>
#include <optional>

#include "import/onnx/call.h"

namespace ingot::onnx {

struct Contraction {
  std::function<Value(Value x, Value filter, const Product&)> apply;
  /// An axis of the filter that passes to the result, so that a scale along it can be applied after the sum.
  std::optional<int> filterAxis;
  /// Where that axis lies in the result, counted from the end: -1 is the last.
  int resultAxis = -1;
  /// The filter's leading axes, each position of which has sums of its own.
  int batchAxes = 0;
  /// An axis of `x` that passes to the result likewise, and lies there as far from the end.
  std::optional<int> inputAxis;
};

/// Uses the stored form of a filter of 8 or 16 bits, and integer arithmetic if `x` has such a form too.
/// If the result `isQuantizedLater`, `x` may be rounded to one scale where its own vary within a sum.
Operand contract(GraphBuilder& builder, const Operand& x, const Operand& filter, const Contraction& contraction,
                 bool isQuantizedLater = false);

/// Of the call's first two inputs.
Operand contract(const Call& call, const Contraction& contraction);

}  // namespace ingot::onnx
