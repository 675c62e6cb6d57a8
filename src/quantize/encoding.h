#pragma once

#include <algorithm>
#include <vector>

#include "graph/graph.h"

namespace ingot::quantizer {

/// A number for each position on the last axis, or one for all.
struct PerChannel {
  std::vector<double> values;

  double operator[](int64_t channel) const { return values[channel % std::ssize(values)]; }
  int64_t size() const { return std::ssize(values); }
  bool isUniform() const { return std::ranges::count(values, values[0]) == size(); }
  bool operator==(const PerChannel&) const = default;

  template <typename Function>
  static PerChannel generate(int64_t channels, const Function& at) {
    PerChannel result;
    for (int64_t channel = 0; channel < channels; ++channel) result.values.push_back(at(channel));
    if (result.isUniform()) result.values.resize(1);
    return result;
  }
};

/// How a tensor of reals is stored: real = scales[c] * (stored - zero) + offsets[c], or else as floats.
struct Encoding {
  DType dtype = DType::F32;
  int64_t zero = 0;
  PerChannel scales{{1}};
  PerChannel offsets{{0}};

  bool isInteger() const { return ingot::isInteger(dtype); }
  bool hasOffsets() const { return offsets != PerChannel{{0}}; }
  /// Of an int32, 24 bits are used, which leaves formulas room to compute.
  int64_t lowest() const { return std::max<int64_t>(Scalar::lowest(dtype).integer(), -(1 << 23)); }
  int64_t highest() const { return std::min<int64_t>(Scalar::highest(dtype).integer(), (1 << 23) - 1); }
  /// The largest magnitude of stored - zero.
  int64_t reach() const { return std::max(highest() - zero, zero - lowest()); }
  /// What a real is stored as, before rounding and saturation.
  double stepsOf(double real, int64_t channel) const { return (real - offsets[channel]) / scales[channel] + zero; }

  Tensor encode(const Tensor& reals) const;
  std::vector<float> decode(const Tensor& stored) const;
  /// Whether encoding them would lose next to nothing of a step.
  bool holds(const Tensor& reals) const;
  /// That of `count` neighbouring channels.
  Encoding part(int64_t first, int64_t count) const;
  /// Nothing unless one scale and the zero point say all.
  std::optional<Quantization> asQuantization() const;
  static Encoding of(const Port& port);
  /// That of the operand, if the node is a map that only dequantises bytes.
  static std::optional<Encoding> decodedBy(const Node& node);

  bool operator==(const Encoding&) const = default;
};

/// A value of the quantised graph. The encoding of one that stands for no reals only has its type.
struct Encoded {
  Value value;
  Encoding encoding;
};

}  // namespace ingot::quantizer
