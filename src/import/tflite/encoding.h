#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "import/integer_sums.h"
#include "import/quantization.h"

namespace ingot::tflite {

/// How a tensor's elements stand for numbers: real = scale * (stored - zeroPoint) if it has scales.
/// Shipped files hold nonsense where it is not used, so the accessors check it and the reader does not.
struct Encoding {
  std::string tensor;  ///< For errors.
  DType dtype = DType::F32;
  std::vector<float> scales;  ///< None, one, or one for each position on `axis`.
  std::vector<int64_t> zeroPoints;
  int axis = 0;
  bool complex = false;  ///< Two float32 parts in a uint64.

  /// Whether it is an 8- or 16-bit integer with scales.
  bool quantized() const;
  bool perChannel() const { return scales.size() > 1; }
  /// `axis`, unchecked; but 0 for a vector, since a bias often carries the axis of its filter.
  int axisIn(const Shape& shape) const { return shape.size() == 1 ? 0 : axis; }
  /// Whether all channels have one zero point.
  bool uniformZeroPoint() const;

  /// The whole tensor's scale.
  float scale() const;
  /// Its logarithm, if it is close to a power of two.
  std::optional<int> exponent() const;
  /// One scale, or `channels`. A channel whose weights are all 0 may have the scale 0.
  const std::vector<float>& channelScales(int64_t channels) const;
  /// The whole tensor's zero point; 0 if it has none.
  int64_t zeroPoint() const;
  /// What real 0 is stored as.
  Scalar zero() const { return Scalar::ofInteger(dtype, quantized() ? zeroPoint() : 0); }
  QuantizedRange range() const;

  /// x - zeroPoint, in int32.
  Expr centered(Expr x) const;
  /// The largest magnitude of that.
  double largestCentered() const { return largestMagnitude(dtype, zeroPoint()); }
};

/// `x` as float32.
Value dequantize(GraphBuilder& builder, Value x, const Encoding& encoding);
/// From float32, with ties away from zero.
Value quantize(GraphBuilder& builder, Value x, const Encoding& encoding);

}  // namespace ingot::tflite
