#include "quantize/write/formulas.h"

#include "import/fixed_point/quantize_formula.h"
#include "optimize/algebra.h"

namespace ingot::quantizer {

Expr FormulaWriter::channels(const PerChannel& values, DType dtype) {
  if (values.isUniform()) return Scalar::ofReal(dtype, values[0]);
  Shape shape(shape_.size(), 1);
  shape.back() = values.size();
  return constant(Tensor::ofReals({dtype, shape}, values.values));
}

Expr FormulaWriter::decode(const Expr& stored, const Encoding& encoding) {
  if (!encoding.isInteger()) return cast(DType::F32, stored);
  const Expr real = cast(DType::F32, cast(DType::I32, stored) - encoding.zero) * channels(encoding.scales);
  return encoding.offsets == PerChannel{{0}} ? real : real + channels(encoding.offsets);
}

Value FormulaWriter::addMap(const Expr& body) { return passes::addMap(builder_, {body, formula_.arguments}, shape_); }

Value FormulaWriter::addEncoded(const Expr& real, const Encoding& encoding) {
  if (!encoding.isInteger()) return addMap(cast(encoding.dtype, real));
  const Expr shifted = encoding.offsets == PerChannel{{0}} ? real : real - channels(encoding.offsets);
  const auto inverses = PerChannel::generate(encoding.scales.size(), [&](int64_t c) { return 1 / encoding.scales[c]; });
  const Value steps = addMap(passes::simplify(shifted * channels(inverses)));
  // These are bounds for the worst case, and a few of 16 bits' steps vanish beside the errors of 8-bit weights.
  for (const double mostError : encoding.dtype == DType::I8 ? std::array{1.0, 2.0} : std::array{4.0, 32.0}) {
    if (const Value stored =
            quantizeInIntegers(builder_, steps, fullRange(encoding.dtype, encoding.zero), {}, mostError))
      return stored;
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
  return writer.addEncoded(writer.decode(from), to);
}

}  // namespace ingot::quantizer
