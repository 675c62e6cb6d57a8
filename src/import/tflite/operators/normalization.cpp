// Softmax and other normalisations along the last axis.
#include <algorithm>
#include <array>
#include <cmath>

#include "graph/interpreter.h"
#include "import/axes.h"
#include "import/tflite/fixed_point.h"
#include "import/tflite/operator_table.h"
#include "import/tflite/tables.h"

namespace ingot::tflite {
namespace {

constexpr int differenceBits = 5;  // The integer bits of a scaled difference from a row's maximum,
constexpr int sumBits = 12;        // and of a row's sum of exponentials.

int lastAxis(const Operation& op) { return wrapAxis(-1, op.input(0).rank()); }

/// The sums along the last axis, for terms of at most `largest`.
Value rowSums(const Operation& op, Value terms, double largest) {
  const DType accumulator = accumulatorFor(largest * static_cast<double>(terms.shape()[lastAxis(op)]));
  return op.builder.reduce(terms, Combiner::Add, {lastAxis(op)}, accumulator);
}

/// How far an element lies below its row's maximum.
Expr gap(const Expr& x, const Expr& largest) { return cast(DType::I32, largest) - cast(DType::I32, x); }

/// The part that 8-bit softmax and log-softmax share.
struct Exponentials {
  FixedPointScale scale;  ///< From a stored difference to Q5.
  int64_t widestGap = 0;  ///< Elements further below the maximum count as 0.
  Tensor table;           ///< exp in Q0, by gap.
  Value largest;
  Value sums;  ///< In Q12.

  Exponentials(const Operation& op, double beta) {
    if (beta < 0) unsupported("a negative beta is not supported on quantised numbers");
    scale = toFixedPoint(std::ldexp(beta * op.encoding(0).scale(), 31 - differenceBits));
    widestGap = (int64_t{(1 << differenceBits) - 1} << (31 - differenceBits)) >> std::max(scale.shift, 0);

    const Expr distance = Expr::argument(0, DType::I32);
    const Tensor gaps = Tensor::generate({DType::I32, {std::min<int64_t>(widestGap + 2, 256)}},
                                         [](int64_t i) { return Scalar::ofInteger(DType::I32, i); });
    Dims values = evaluate(select(distance > widestGap, 0, expOfNegative(rescale(-distance, scale))), std::array{gaps})
                      .integers();
    // A lookup past the end gives the last entry, so one zero is enough.
    while (values.size() > 1 && values[values.size() - 2] == 0) values.pop_back();
    table = Tensor::ofIntegers({DType::I32, {std::ssize(values)}}, values);

    largest = op.builder.reduce(op.input(0), Combiner::Max, {lastAxis(op)});
    const Value terms = op.builder.map(
        [&](const Expr& x, const Expr& top) { return ((lookup(table, gap(x, top)) >> (sumBits - 1)) + 1) >> 1; },
        op.input(0), largest);
    sums = rowSums(op, terms, 1 << (31 - sumBits));
  }
};

/// The output's zero point is its type's lowest value, and its scale spreads [0, 1) over all its values.
Value softmax8(const Operation& op, float beta) {
  const Exponentials rows(op, beta);
  QuantizedRange range = op.outputEncoding().range();
  range.zeroPoint = range.low;
  const int fractionBits = 8 * sizeOf(range.dtype);
  const auto shiftOf = [&](const Expr& sum) { return reciprocal(sum, sumBits).shift - (31 - fractionBits); };
  const Value multipliers = op.builder.map(
      [&](const Expr& sum) { return select(shiftOf(sum) < -31, 0, reciprocal(sum, sumBits).multiplier); }, rows.sums);
  return op.builder.map(
      [&](const Expr& x, const Expr& top, const Expr& sum, const Expr& multiplier) {
        // Nothing is negative, so rounding half up rounds away from zero.
        const Expr share = mulHigh(lookup(rows.table, gap(x, top)), multiplier);
        return saturate(((share >> (-1 - shiftOf(sum))) + 1) >> 1, range);
      },
      op.input(0), rows.largest, rows.sums, multipliers);
}

/// exp on [-10, 0] and 1 / (1 + x) on [0, 1] come from interpolated tables.
Value softmax16(const Operation& op, float beta) {
  GraphBuilder& builder = op.builder;
  const Quantization unit{2.0 / UINT16_MAX, 0};
  const Tensor exponential =
      sampleInt16([](const Expr& x) { return exp(x); }, DType::F64, {10.0 / UINT16_MAX, INT16_MAX}, unit);
  const Tensor inverse =
      sampleInt16([](const Expr& x) { return 1 / (1 + x); }, DType::F64, {1.0 / UINT16_MAX, INT16_MIN}, unit);
  const FixedPointScale scale = toFixedPoint(op.encoding(0).scale() * beta / (10.0 / UINT16_MAX));
  const auto read = [](const Tensor& samples, const Expr& x) {
    return interpolate(samples, clamp(x, INT16_MIN, INT16_MAX));
  };

  const Value terms = builder.map(
      [&](const Expr& x, const Expr& top) {
        return cast(DType::I16, read(exponential, rescale(-gap(x, top), scale) + INT16_MAX));
      },
      op.input(0), builder.reduce(op.input(0), Combiner::Max, {lastAxis(op)}));
  const Value sums = rowSums(op, terms, INT16_MAX);
  const Value multipliers = builder.map(
      [&](const Expr& sum) {
        const Expr leading = splitInteger(sum).mantissa;
        const Expr mantissa = (((leading << (countLeadingZeros(leading) - 1)) >> 13) + 1) >> 1;
        return read(inverse, mantissa - (3 << 15));
      },
      sums);
  return builder.map(
      [&](const Expr& term, const Expr& sum, const Expr& multiplier) {
        const auto [leading, exponent] = splitInteger(sum);
        const Expr share = (cast(DType::I32, term) * multiplier) >> (30 - countLeadingZeros(leading) + exponent);
        return cast(DType::I16, clamp((share + 1) >> 1, 0, INT16_MAX));
      },
      terms, sums, multipliers);
}

Results softmax(Operation& op) {
  const float beta = op.options<schema::SoftmaxOptions>().beta();
  const Value x = op.input(0);
  if (x.dtype() == DType::I16) return softmax16(op, beta);
  if (sizeOf(x.dtype()) == 1) return softmax8(op, beta);
  const Value scaled = op.builder.map([&](const Expr& element) { return beta == 1 ? element : element * beta; }, x);
  return op.builder.softmax(scaled, lastAxis(op));
}

/// A quantised output has the scale 1/16, and its type's highest value stands for 0.
Results logSoftmax(Operation& op) {
  if (sizeOf(op.input(0).dtype()) != 1) return op.builder.softmax(op.floatInput(0), lastAxis(op), true);
  const Exponentials rows(op, 1);
  QuantizedRange range = op.outputEncoding().range();
  range.zeroPoint = range.high;
  if (rows.scale.multiplier == 0) invalid("the input's scale is too small");
  const FixedPointScale toStored = toFixedPoint(std::ldexp(1.0 / rows.scale.multiplier, 31 - rows.scale.shift));
  return op.builder.map(
      [&](const Expr& x, const Expr& top, const Expr& logSum) {
        const Expr difference = -gap(x, top);
        const Expr underflow = max(rescale(logSum + INT32_MIN, toStored), -rows.widestGap - 1);
        const Expr sixteenths = roundingShiftRight(rescale(difference, rows.scale) - logSum, 31 - differenceBits - 4);
        return saturate(select(difference > underflow, sixteenths, -UINT8_MAX), range);
      },
      op.input(0), rows.largest, op.builder.map(logOfAtLeastOne, rows.sums));
}

/// A quantised output has the scale 1/128, and 0 in the middle of its type.
Results l2Normalize(Operation& op) {
  GraphBuilder& builder = op.builder;
  if (op.options<schema::L2NormOptions>().activation() != schema::Activation::None)
    invalid("it has a fused activation");
  const Encoding& input = op.encoding(0);
  const bool quantized = sizeOf(input.dtype) == 1;
  const Value x = quantized ? op.input(0) : op.floatInput(0);
  const auto number = [&](const Expr& element) { return quantized ? input.centered(element) : element; };
  const Value squares = builder.map([&](const Expr& element) { return number(element) * number(element); }, x);
  if (!quantized) {
    const Value sums = builder.reduce(squares, Combiner::Add, {lastAxis(op)});
    return builder.map(std::divides<Expr>(), x,
                       builder.map([](const Expr& sum) { return max(sqrt(sum), 1e-6); }, sums));
  }
  const Value sums = rowSums(op, squares, input.largestCentered() * input.largestCentered());
  return builder.map(
      [&](const Expr& element, const Expr& sum, const Expr& multiplier) {
        const Expr shift = inverseSquareRoot(sum).shift;
        if (input.dtype == DType::U8)
          return saturate(rescaleTwice(number(element) * 128, multiplier, shift), fullRange(DType::U8, 128));
        return saturate(rescaleTwice(number(element), multiplier, shift + 7), fullRange(DType::I8, 0));
      },
      x, sums, builder.map([](const Expr& sum) { return inverseSquareRoot(sum).multiplier; }, sums));
}

/// The window reaches `radius` channels to either side, as in TensorFlow.
Results localResponseNormalize(Operation& op) {
  const auto& options = op.options<schema::LocalResponseNormalizationOptions>();
  const Value x = op.floatInput(0);
  const int axis = lastAxis(op);
  const int64_t radius = std::min<int64_t>(options.radius(), x.shape()[axis]);
  std::vector<WindowAxis> window(x.rank());
  window[axis] = {.size = 2 * radius + 1, .before = radius, .after = radius};
  const Value squares = op.builder.map([](const Expr& element) { return element * element; }, x);
  return op.builder.map(
      [&](const Expr& element, const Expr& sum) {
        return element * pow(sum * options.alpha() + options.bias(), -options.beta());
      },
      x, op.builder.reduceWindow(squares, Combiner::Add, window));
}

}  // namespace

OperatorFamily normalizationOperators() {
  return {"Normalisations",
          {{"L2_NORMALIZATION", l2Normalize, "Float and 8-bit."},
           {"LOCAL_RESPONSE_NORMALIZATION", localResponseNormalize,
            "Float only; the window is symmetric, as in LiteRT's default kernel."},
           {"LOG_SOFTMAX", logSoftmax, "Float and 8-bit."},
           {"SOFTMAX", softmax}}};
}

}  // namespace ingot::tflite
