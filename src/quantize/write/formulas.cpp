#include "quantize/write/formulas.h"

#include <cmath>

#include "import/fixed_point/quantize_formula.h"
#include "optimize/algebra.h"
#include "quantize/layers.h"

namespace ingot::quantizer {
namespace {

/// As (x * multiplier + constant) >> shift, which needs no long multiplication. Null if that would be too coarse.
Value recodeByShift(FormulaWriter& writer, const Encoded& from, const Encoding& to) {
  const Encoding& source = from.encoding;
  if (!source.isInteger() || to.dtype != DType::I8) return {};
  const int64_t channels = channelsOf(from.value);
  const auto reach = static_cast<double>(source.reach());
  double largest = 1;
  for (int64_t c = 0; c < channels; ++c)
    largest =
        std::max(largest, 2 * reach * source.scales[c] / to.scales[c] + std::abs(to.stepsOf(source.offsets[c], c)) + 1);
  const int shift = std::min(30 - std::ilogb(largest), 24);
  if (std::ldexp(reach, -shift) > 0.5) return {};
  const auto multipliers = PerChannel::generate(
      channels, [&](int64_t c) { return std::rint(std::ldexp(source.scales[c] / to.scales[c], shift)); });
  const auto constants = PerChannel::generate(channels, [&](int64_t c) {
    return std::rint(std::ldexp(to.stepsOf(source.offsets[c], c) + 0.5, shift)) - source.zero * multipliers[c];
  });
  const Expr x = cast(DType::I32, writer.argument(from.value));
  const Expr product = x * writer.channels(multipliers, DType::I32);
  return writer.addMap(
      cast(to.dtype, clamp((product + writer.channels(constants, DType::I32)) >> shift, to.lowest(), to.highest())));
}

}  // namespace

Expr FormulaWriter::channels(const PerChannel& values, DType dtype) {
  if (values.isUniform()) return Scalar::ofReal(dtype, values[0]);
  Shape shape(shape_.size(), 1);
  shape.back() = values.size();
  return constant(Tensor::ofReals({dtype, shape}, values.values));
}

Expr FormulaWriter::decode(const Expr& stored, const Encoding& encoding) {
  if (!encoding.isInteger()) return cast(DType::F32, stored);
  const Expr whole =
      encoding.dtype == DType::I32 ? clamp(stored, encoding.lowest(), encoding.highest()) : cast(DType::I32, stored);
  const Expr real = cast(DType::F32, whole - encoding.zero) * channels(encoding.scales);
  return encoding.hasOffsets() ? real + channels(encoding.offsets) : real;
}

Value FormulaWriter::addMap(const Expr& body) { return passes::addMap(builder_, {body, formula_.arguments}, shape_); }

Value FormulaWriter::addEncoded(const Expr& real, const Encoding& encoding, double tolerance) {
  if (!encoding.isInteger()) return addMap(cast(encoding.dtype, real));
  const Expr shifted = encoding.hasOffsets() ? real - channels(encoding.offsets) : real;
  const auto inverses = PerChannel::generate(encoding.scales.size(), [&](int64_t c) { return 1 / encoding.scales[c]; });
  const Value steps = addMap(passes::simplify(shifted * channels(inverses)));
  // These are bounds for the worst case, and a few of 16 bits' steps vanish beside the errors of 8-bit weights.
  const bool isByte = sizeOf(encoding.dtype) == 1;
  const double usual = isByte ? 1 : std::max(4.0, tolerance * std::ranges::min(inverses.values));
  const QuantizedRange range{encoding.dtype, encoding.zero, encoding.lowest(), encoding.highest()};
  for (const double mostError : {usual, usual * (isByte ? 2 : 8)}) {
    if (const Value stored = quantizeInIntegers(builder_, steps, range, {}, mostError)) return stored;
  }
  return builder_.map(
      [&](const Expr& x) {
        const Expr whole = encoding.zero == 0 ? roundEven(x) : roundEven(x) + encoding.zero;
        return cast(encoding.dtype, clamp(whole, encoding.lowest(), encoding.highest()));
      },
      steps);
}

Value recode(GraphBuilder& builder, const Encoded& from, const Encoding& to) {
  if (from.encoding == to) return from.value;
  if (from.value.constant() && !from.encoding.isInteger()) return builder.constant(to.encode(*from.value.constant()));
  FormulaWriter writer(builder, from.value.shape());
  if (const Value shifted = recodeByShift(writer, from, to)) return shifted;
  return writer.addEncoded(writer.decode(from), to,
                           from.encoding.isInteger() ? std::ranges::min(from.encoding.scales.values) / 2 : 0);
}

}  // namespace ingot::quantizer
