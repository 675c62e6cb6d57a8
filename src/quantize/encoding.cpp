#include "quantize/encoding.h"

#include <cmath>

#include "graph/interpreter.h"
#include "quantize/floats.h"

namespace ingot::quantizer {

Tensor Encoding::encode(const Tensor& reals) const {
  if (!isInteger()) return reals.converted(dtype);
  const std::vector<float> values = floatsOf(reals);
  std::vector<int64_t> stored(values.size());
  const auto least = static_cast<double>(lowest());
  const auto most = static_cast<double>(highest());
  for (int64_t i = 0; i < std::ssize(values); ++i)
    stored[i] = std::llrint(std::fmin(std::fmax(stepsOf(values[i], i), least), most));
  return Tensor::ofIntegers({dtype, reals.shape()}, stored);
}

std::vector<float> Encoding::decode(const Tensor& stored) const {
  std::vector<float> values = floatsOf(stored);
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = (values[i] - zero) * scales[i] + offsets[i];
  return values;
}

bool Encoding::holds(const Tensor& reals) const {
  const double tolerance = std::ranges::min(scales.values) / 256;
  const auto isNear = [&](float a, float b) { return std::abs(a - b) < tolerance; };
  return std::ranges::equal(floatsOf(reals), decode(encode(reals)), isNear);
}

Encoding Encoding::part(int64_t first, int64_t count) const {
  return {dtype, zero, PerChannel::generate(count, [&](int64_t c) { return scales[first + c]; }),
          PerChannel::generate(count, [&](int64_t c) { return offsets[first + c]; })};
}

std::optional<Quantization> Encoding::asQuantization() const {
  if (!isInteger() || !scales.isUniform() || hasOffsets()) return std::nullopt;
  return Quantization{scales[0], zero};
}

Encoding Encoding::of(const Port& port) {
  const Quantization quantization = port.quantization.value_or(Quantization());
  return {port.value.dtype(), quantization.zeroPoint, {{quantization.scale}}};
}

std::optional<Encoding> Encoding::decodedBy(const Node& node) {
  if (!node.as<op::Map>() || node.operands.size() != 1 || !isFloat(node.results[0].dtype)) return std::nullopt;
  Encoding encoding{node.operands[0].dtype()};
  if (encoding.dtype != DType::I8 && encoding.dtype != DType::U8) return std::nullopt;
  const Tensor bytes = Tensor::generate(
      {encoding.dtype, {256}}, [&](int64_t i) { return Scalar::ofInteger(DType::I32, encoding.lowest() + i); });
  const std::vector<double> reals = evaluate(node.as<op::Map>()->body, {&bytes, 1}).reals();
  const auto zero = std::ranges::min_element(reals, {}, [](double real) { return std::abs(real); }) - reals.begin();
  const double scale = (reals.back() - reals.front()) / UINT8_MAX;
  for (int64_t i = 0; i < std::ssize(reals); ++i) {
    if (!(std::abs(reals[i] - scale * (i - zero)) < scale / 256)) return std::nullopt;
  }
  return Encoding{encoding.dtype, encoding.lowest() + zero, {{scale}}};
}

}  // namespace ingot::quantizer
