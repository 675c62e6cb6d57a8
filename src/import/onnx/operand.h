#pragma once

#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "graph/builder.h"

namespace ingot::onnx {

using Values = GraphBuilder::Values;

/// real = (stored - zero) * scale. `scale` and `zero` have rank 0 or the rank of `stored`.
struct Dequantized {
  Value stored;
  Value scale;
  Value zero;

  bool isPerTensor() const { return scale.rank() == 0 && zero.rank() == 0; }
};

/// real = clamp(sum * scale, low, high), for the integer sum of a convolution or matrix product.
struct ScaledSum {
  Value sum;
  Value scale;
  double largestSum = 0;  ///< A bound on its magnitude.
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// What a name in an ONNX graph stands for: a tensor, a sequence, or nothing, as for an input that is left out.
///
/// A float tensor may also remember the integers that it came from. An operator that can work on those does so, and the
/// float value, which nothing then uses, is dropped as dead code. That is how quantised models reach integer kernels.
struct Operand {
  Operand() = default;
  Operand(Value tensor) : value(tensor) {}

  explicit operator bool() const { return value || sequence; }

  Value value;
  std::optional<Values> sequence;
  std::optional<Dequantized> dequantized;
  std::optional<ScaledSum> scaledSum;
  /// 2 or 4 for an initializer of such integers, which `value` holds as bytes.
  std::optional<int> narrowBits;
};

using Operands = std::vector<Operand>;

/// An operator's outputs.
struct Results {
  Results(Value value) : operands{value} {}
  Results(Operand operand) : operands{std::move(operand)} {}
  Results(const Values& values) : operands(values.begin(), values.end()) {}
  Results(Operands all) : operands(std::move(all)) {}

  Operands operands;
};

}  // namespace ingot::onnx
