#include "import/tflite/encoding.h"

#include <algorithm>
#include <cmath>

#include "support/error.h"

namespace ingot::tflite {
namespace {

/// The scales and the zero points, shaped to broadcast against a tensor of `shape`.
std::pair<Value, Value> parameters(GraphBuilder& builder, const Shape& shape, const Encoding& encoding) {
  if (!encoding.perChannel()) {
    return {builder.constant(Scalar::ofReal(DType::F32, encoding.scale())),
            builder.constant(Scalar::ofInteger(DType::I32, encoding.zeroPoint()))};
  }
  const int axis = encoding.axisIn(shape);
  if (axis < 0 || axis >= std::ssize(shape))
    invalid("'{}' has no axis {} to be quantised along", encoding.tensor, axis);
  const std::vector<float>& scales = encoding.channelScales(shape[axis]);
  Shape along(shape.size(), 1);
  along[axis] = shape[axis];
  const Value scale =
      builder.constant(Tensor::ofReals({DType::F32, along}, std::vector<double>(scales.begin(), scales.end())));
  if (encoding.uniformZeroPoint())
    return {scale, builder.constant(Scalar::ofInteger(DType::I32, encoding.zeroPoint()))};
  if (encoding.zeroPoints.size() != scales.size()) {
    invalid("'{}' has {} scales but {} zero points", encoding.tensor, scales.size(), encoding.zeroPoints.size());
  }
  return {scale, builder.constant(Tensor::ofIntegers({DType::I32, along}, encoding.zeroPoints))};
}

}  // namespace

bool Encoding::quantized() const { return isInteger(dtype) && sizeOf(dtype) <= 2 && !scales.empty(); }

bool Encoding::uniformZeroPoint() const {
  return std::ranges::adjacent_find(zeroPoints, std::not_equal_to()) == zeroPoints.end();
}

float Encoding::scale() const {
  if (perChannel()) unsupported("'{}' is quantised per channel", tensor);
  return channelScales(1)[0];
}

std::optional<int> Encoding::exponent() const {
  const double logarithm = std::log2(scale());
  const int nearest = static_cast<int>(std::lround(logarithm));
  return std::abs(logarithm - nearest) < 1e-3 ? std::optional(nearest) : std::nullopt;
}

const std::vector<float>& Encoding::channelScales(int64_t channels) const {
  if (scales.empty()) invalid("'{}' is {}, but has no quantisation scale", tensor, nameOf(dtype));
  if (perChannel() && std::ssize(scales) != channels) {
    invalid("'{}' has {} scales for {} channels", tensor, scales.size(), channels);
  }
  for (const float scale : scales) {
    if (!std::isfinite(scale) || scale < 0 || (scale == 0 && !perChannel())) {
      invalid("'{}' has the quantisation scale {}", tensor, scale);
    }
  }
  return scales;
}

int64_t Encoding::zeroPoint() const {
  if (zeroPoints.empty()) return 0;
  if (!uniformZeroPoint()) unsupported("the channels of '{}' have different zero points", tensor);
  if (Scalar::ofInteger(dtype, zeroPoints[0]).integer() != zeroPoints[0]) {
    invalid("the zero point {} of '{}' lies outside {}", zeroPoints[0], tensor, nameOf(dtype));
  }
  return zeroPoints[0];
}

QuantizedRange Encoding::range() const {
  if (!isInteger(dtype) || dtype > DType::U16 || dtype == DType::I64) {
    unsupported("'{}' cannot hold a quantised result as {}", tensor, nameOf(dtype));
  }
  return fullRange(dtype, zeroPoint());
}

Expr Encoding::centered(Expr x) const { return cast(DType::I32, std::move(x)) - zeroPoint(); }

Value dequantize(GraphBuilder& builder, Value x, const Encoding& encoding) {
  if (isFloat(x.dtype())) return builder.cast(x, DType::F32);
  const auto [scales, zeroPoints] = parameters(builder, x.shape(), encoding);
  return builder.map([](const Expr& stored, const Expr& scale,
                        const Expr& zero) { return cast(DType::F32, cast(DType::I32, stored) - zero) * scale; },
                     x, scales, zeroPoints);
}

Value quantize(GraphBuilder& builder, Value x, const Encoding& encoding) {
  const QuantizedRange range = Encoding{encoding.tensor, encoding.dtype}.range();
  const auto [scales, zeroPoints] = parameters(builder, x.shape(), encoding);
  const auto isFarFromZero = [](double scale) { return scale >= 0x1p-100; };
  const bool halvesExactly = sizeOf(range.dtype) <= 2 && std::ranges::all_of(scales.constant()->reals(), isFarFromZero);
  return builder.map(
      [&](const Expr& real, const Expr& scale, const Expr& zero) {
        const Expr steps =
            halvesExactly ? nearestOfHalves(real / (scale * 0.5), range.dtype) : roundToInteger(real / scale);
        return cast(range.dtype, clamp(steps, range.low - zero, range.high - zero) + zero);
      },
      x, scales, zeroPoints);
}

}  // namespace ingot::tflite
