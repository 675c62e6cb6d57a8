// Softmax and normalisation in integers. What a row shares, such as the reciprocal of its sum, is computed once.
#include <cmath>
#include <numbers>

#include "quantize/write/integer_layers.h"

namespace ingot::quantizer {
namespace {

Expr wide(const Expr& x) { return cast(DType::I32, x); }
Expr leadingZeros(const Expr& x) { return Expr::apply(ScalarOp::CountLeadingZeros, {x}); }
/// The first 16 binary digits of a positive int32.
Expr leadingDigits(const Expr& x) { return clamp((x << (leadingZeros(x) - 1)) >> 15, 1 << 15, UINT16_MAX); }

/// 2^places / x to 15 digits, for an x of at least 2^(places - 30).
Expr reciprocal(const Expr& x, int places) {
  return ((INT32_MAX / leadingDigits(x)) << 14) >> (61 - places - leadingZeros(x));
}

/// The exponentials of a softmax, relative to the largest of their row.
struct Exponentials {
  Value largest;
  /// `peak` stands for 1.
  Value terms;
  int64_t peak;
  Value sums;

  /// 8-bit terms have the zero point -128.
  Exponentials(GraphBuilder& builder, const Encoded& x, int axis, DType dtype)
      : largest(builder.reduce(x.value, Combiner::Max, {axis})) {
    const int64_t count = x.value.shape()[axis];
    peak = std::min<int64_t>(dtype == DType::I8 ? UINT8_MAX : INT16_MAX, INT32_MAX / count);
    const Encoding encoding{dtype, dtype == DType::I8 ? INT8_MIN : 0, {{1.0 / static_cast<double>(peak)}}};
    const double scale = x.encoding.scales[0];
    const double widestGap = std::min(std::ceil(std::log(3.0 * peak) / scale), 2.0 * x.encoding.reach());
    FormulaWriter writer(builder, x.value.shape());
    const Expr top = wide(writer.argument(largest));
    const Expr gap = clamp(top - wide(writer.argument(x.value)), 0, static_cast<int64_t>(widestGap));
    terms = writer.addEncoded(exp(cast(DType::F32, gap) * -scale), encoding);
    sums = builder.map([&](const Expr& sum) { return max(sum - encoding.zero * count, peak / 2); },
                       builder.reduce(terms, Combiner::Add, {axis}, DType::I32));
  }

  /// The most that `reciprocal` can take for these sums.
  int places() const { return 30 + std::ilogb(peak / 2); }
  Value reciprocals(GraphBuilder& builder) const {
    return builder.map([&](const Expr& sum) { return reciprocal(sum, places()); }, sums);
  }
};

/// Each row's sum of squares, without a tensor of the squares.
Value sumsOfSquares(GraphBuilder& builder, const Encoded& x, int axis) {
  Dims order = identityPermutation(x.value.rank());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  Shape reduced = x.value.shape();
  const int64_t count = std::exchange(reduced[axis], 1);
  const Value rows = builder.transpose(x.value, order);
  const int64_t zero = x.encoding.zero;
  const Value sums = builder.matmul(builder.reshape(rows, {elementCount(reduced), 1, count}),
                                    builder.reshape(rows, {elementCount(reduced), count, 1}), {DType::I64, zero, zero});
  return builder.reshape(sums, reduced);
}

}  // namespace

Value addSoftmax(const LayerJob& job) {
  const op::Softmax& softmax = *job.node.as<op::Softmax>();
  const Encoded& x = job.operands[0];
  const Exponentials rows(job.builder, x, softmax.axis, DType::I16);
  FormulaWriter writer = job.writer();
  if (!softmax.logarithm) {
    constexpr int places = 16;
    const Expr term = wide(writer.argument(rows.terms)) << (places + 31 - rows.places());
    const Expr share = clamp(mulHigh(term, writer.argument(rows.reciprocals(job.builder))), 0, 1 << places);
    return job.finish(writer, cast(DType::F32, share) * std::ldexp(1.0, -places));
  }

  FormulaWriter ofRows(job.builder, rows.sums.shape());
  const Expr sum = ofRows.argument(rows.sums);
  const Expr exponent = cast(DType::F32, clamp(16 - leadingZeros(sum), -16, 16));
  const Encoding encoding{DType::I16, 0, {{0x1p-11}}};
  const Expr logarithm = log(cast(DType::F32, leadingDigits(sum)) / rows.peak) + exponent * std::numbers::ln2;
  const Expr logOfSum = writer.decode({ofRows.addEncoded(logarithm, encoding), encoding});
  const Expr top = wide(writer.argument(rows.largest));
  const Expr gap = cast(DType::F32, wide(writer.argument(x.value)) - top) * x.encoding.scales[0];
  return job.finish(writer, gap - logOfSum);
}

Value addAttention(const LayerJob& job) {
  const Encoded& values = job.operands[1];
  const Exponentials rows(job.builder, job.operands[0], job.operands[0].value.rank() - 1, DType::I8);
  // A weighted mean of the stored values, with 7 binary places.
  constexpr int places = 7;
  const double largest = static_cast<double>(rows.peak * values.encoding.reach()) * rows.terms.shape().back();
  const int raise = places + 31 - rows.places();
  const DType accumulator = accumulatorFor(std::ldexp(largest, raise));
  FormulaWriter writer = job.writer();
  const Expr sum =
      writer.argument(addSums(job, rows.terms, values.value, {accumulator, INT8_MIN, values.encoding.zero}));
  const Expr factor = writer.argument(rows.reciprocals(job.builder));
  const Expr mean = accumulator == DType::I32 ? mulHigh(sum << raise, factor)
                                              : wide((sum * cast(DType::I64, factor)) >> (rows.places() - places));
  const int64_t reach = values.encoding.reach() << places;
  const Expr real =
      cast(DType::F32, clamp(mean, -reach, reach)) * std::ldexp(1.0, -places) * writer.channels(values.encoding.scales);
  return job.finish(writer, real);
}

/// With d = x - mean and v the sum of d^2, the result is d / sqrt(v) * sqrt(count).
Value addNormalization(const LayerJob& job) {
  GraphBuilder& builder = job.builder;
  const op::Normalize& normalize = *job.node.as<op::Normalize>();
  Encoded x = job.operands[0];
  if (sizeOf(x.encoding.dtype) == 1) {
    // What follows takes the zero point to be 0, and rounds the mean to a step.
    const int64_t zero = x.encoding.zero;
    x = {builder.map([&](const Expr& q) { return cast(DType::I16, (wide(q) - zero) * 128); }, x.value),
         {DType::I16, 0, {{x.encoding.scales[0] / 128}}}};
  }
  const int64_t count = x.value.shape()[normalize.axis];
  const Value squares = sumsOfSquares(builder, x, normalize.axis);
  const Value sums = normalize.centered
                         ? builder.reduce(x.value, Combiner::Add, {normalize.axis}, accumulatorFor(0x1p16 * count))
                         : builder.constant(Scalar::ofInteger(DType::I32, 0));
  const Value means = builder.map(
      [&](const Expr& sum) { return wide(select(sum < 0, sum - count / 2, sum + count / 2) / count); }, sums);

  // Long rows have small elements, and so need more places.
  const int extraPlaces = count > 1024 ? 4 : 0;
  const auto epsilon =
      static_cast<int64_t>(std::min(normalize.epsilon * count / std::pow(x.encoding.scales[0], 2), 0x1p60));
  const Value spreads = builder.map(
      [&](const Expr& square, const Expr& sum, const Expr& mean) {
        const Expr m = cast(DType::I64, mean);
        return max(square - m * (cast(DType::I64, sum) * 2 - m * count) + epsilon, int64_t{1} << 2 * extraPlaces);
      },
      squares, sums, means);
  // v = mantissa * 4^(exponent - 7), with a mantissa in [2^14, 2^16).
  const Value exponents = builder.map([](const Expr& v) { return (63 - wide(leadingZeros(v))) >> 1; }, spreads);
  FormulaWriter ofRows(builder, spreads.shape());
  const Expr spread = ofRows.argument(spreads);
  const Expr excess = cast(DType::I64, ofRows.argument(exponents) * 2 - 14);
  const Expr mantissa = clamp(wide((spread << max(-excess, 0)) >> max(excess, 0)), 1 << 14, UINT16_MAX);
  const Value roots = ofRows.addEncoded(1 / sqrt(cast(DType::F32, mantissa)), {DType::I16, 0, {{0x1p-22}}});

  FormulaWriter writer = job.writer();
  const Expr element = wide(writer.argument(x.value));
  const Expr deviation = normalize.centered ? element - writer.argument(means) : element;
  const Expr scaled = deviation * wide(writer.argument(roots));
  const int64_t one = int64_t{1} << (15 + extraPlaces);
  const Expr share = clamp(scaled >> clamp(writer.argument(exponents) - extraPlaces, 0, 31), -one, one - 1);
  return job.finish(writer, cast(DType::F32, share) * (std::sqrt(count) / static_cast<double>(one)));
}

}  // namespace ingot::quantizer
