#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/builder.h"

namespace ingot::onnx {

using Values = GraphBuilder::Values;
using SharedLabels = std::shared_ptr<const std::vector<std::string>>;

/// real = (stored - zero) * scale. `scale` and `zero` have rank 0 or the rank of `stored`.
struct Dequantized {
  Value stored;
  Value scale;
  Value zero;

  bool isPerTensor() const { return scale.rank() == 0 && zero.rank() == 0; }
  /// Whether the scale and the zero point stay the same along these axes.
  bool isAlikeAlong(const Dims& axes) const {
    const auto isAlike = [&](Value x) { return x.rank() == 0 || elementCount(permute(x.shape(), axes)) == 1; };
    return isAlike(scale) && isAlike(zero);
  }
};

/// Integers with a scale and a zero point for each block along an axis, as the model gives them.
struct InBlocks {
  Dequantized source;
  int axis = 0;
  int64_t size = 0;
  int bits = 8;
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
  std::optional<InBlocks> blocks;
  /// For a convolution or a matrix product of integers: its sums, before they are scaled.
  Value integerSum;
  /// 2 or 4 for an initializer of such integers, which `value` holds as bytes.
  std::optional<int> narrowBits;
  /// For a tensor of strings, of which `value` holds the indices.
  SharedLabels labels;
  /// For ZipMap's scores: the classes along the last axis.
  SharedLabels columnLabels;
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
