#include "import/onnx/contraction.h"

#include <algorithm>
#include <cmath>

#include "import/axes.h"
#include "import/integer_sums.h"
#include "import/onnx/known_uniform.h"
#include "import/onnx/precision.h"
#include "support/error.h"

namespace ingot::onnx {
namespace {

/// real = (integers - zero) * scale, where the difference is at most `largest` in size.
struct Factor {
  Value integers;
  int64_t zero = 0;
  Value scale;
  double largest = 0;
};

bool isNarrow(const Operand& x) { return x.dequantized && sizeOf(x.dequantized->stored.dtype()) <= 2; }

bool variesOnlyAlong(Value scale, std::optional<int> axis) {
  return scale.rank() == 0 || (axis && scale.shape()[*axis] == scale.type().elements());
}

Factor factorOf(GraphBuilder& builder, const Dequantized& x) {
  const DType dtype = x.stored.dtype();
  const std::optional<Scalar> zero = knownUniform(builder, x.zero);
  if (!zero) {
    const DType wider = signedIntegerOfSize(2 * sizeOf(dtype));
    const auto centre = [&](Expr stored, Expr offset) { return cast(wider, stored) - cast(wider, offset); };
    return {builder.map(centre, x.stored, x.zero), 0, x.scale, largestMagnitude(dtype, std::nullopt)};
  }
  Factor factor{x.stored, zero->integer(), x.scale, largestMagnitude(dtype, zero->integer())};
  if (dtype == DType::U16) {
    // The instructions for 16 bits are signed.
    factor.integers = builder.map([](Expr stored) { return cast(DType::I16, stored ^ 0x8000); }, x.stored);
    factor.zero -= 0x8000;
  }
  return factor;
}

/// For scales that vary within a sum: wider integers with one scale, whose steps are a quarter of the finest or less.
std::optional<Factor> withCommonScale(GraphBuilder& builder, const Dequantized& x) {
  const std::optional<Tensor> scales = builder.evaluate(x.scale);
  if (!scales || scales->elements() == 0) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(scales->reals());
  const int bits = 8 * sizeOf(x.stored.dtype());
  const bool fits16 = bits == 8 && most <= least * 32;
  const int places = (fits16 ? 15 : 28) - bits;
  if (!(least > 0) || most > std::ldexp(least, places - 2)) return std::nullopt;

  const auto widen = [&, most = most](Expr stored, Expr zero, Expr scale) {
    const Expr centred = cast(DType::I32, stored) - cast(DType::I32, zero);
    const Expr share = cast(DType::I32, roundEven(cast(DType::F64, scale) * ((fits16 ? 0x1p22 : 0x1p31) / most)));
    return fits16 ? cast(DType::I16, (centred * share + (1 << 14)) >> 15)
                  : rescaleOnce(centred << (places + 2), share, -2);
  };
  return Factor{builder.map(widen, x.stored, x.zero, x.scale), 0,
                builder.constant(Scalar::ofReal(DType::F32, std::ldexp(most, -places))), std::ldexp(1, bits + places)};
}

std::optional<Factor> inputFactor(GraphBuilder& builder, const Operand& x, std::optional<int> axis, bool mayRound) {
  if (!isNarrow(x)) return std::nullopt;
  if (variesOnlyAlong(x.dequantized->scale, axis)) return factorOf(builder, *x.dequantized);
  return mayRound ? withCommonScale(builder, *x.dequantized) : std::nullopt;
}

/// The upper and the lower bytes of int16 integers.
std::pair<Factor, Factor> bytesOf(GraphBuilder& builder, const Factor& x) {
  return {{builder.map([](Expr y) { return cast(DType::I8, y >> 8); }, x.integers), x.zero >> 8, x.scale, UINT8_MAX},
          {builder.cast(x.integers, DType::U8), x.zero & UINT8_MAX, x.scale, UINT8_MAX}};
}

Value scaled(GraphBuilder& builder, Value sum, Value scale, DType dtype) {
  const DType working = workingType(dtype);
  return builder.map([&](Expr x, Expr factor) { return cast(dtype, cast(working, x) * cast(working, factor)); }, sum,
                     scale);
}

}  // namespace

Operand contract(GraphBuilder& builder, const Operand& x, const Operand& filter, const Contraction& contraction,
                 bool isQuantizedLater) {
  const DType dtype = x.value.dtype();
  if (filter.value.dtype() != dtype) invalid("it multiplies {} by {}", nameOf(dtype), nameOf(filter.value.dtype()));
  const auto inFloats = [&] {
    return builder.cast(contraction.apply(x.value, filter.value, {workingType(dtype)}), dtype);
  };
  if (!isNarrow(filter) || !variesOnlyAlong(filter.dequantized->scale, contraction.filterAxis)) return inFloats();
  const std::optional<Factor> input = inputFactor(builder, x, contraction.inputAxis, isQuantizedLater);
  if (!input && sizeOf(filter.dequantized->stored.dtype()) > 1) return inFloats();

  Factor weights = factorOf(builder, *filter.dequantized);
  if (weights.scale.rank() > 0) weights.scale = alongAxis(builder, weights.scale, 0, -contraction.resultAxis);
  if (!input) {
    return scaled(builder, contraction.apply(x.value, weights.integers, {workingType(dtype), 0, weights.zero}),
                  weights.scale, dtype);
  }

  const auto largestSumOf = [&](const Factor& factor) {
    return largestSumOfProducts(builder, factor.largest,
                                {weights.integers, weights.zero, contraction.filterAxis, contraction.batchAxes});
  };
  const auto sumOf = [&](const Factor& factor) {
    return contraction.apply(factor.integers, weights.integers,
                             {accumulatorFor(largestSumOf(factor)), factor.zero, weights.zero});
  };
  const Value scale = builder.map(std::multiplies(), widen(builder, input->scale), widen(builder, weights.scale));
  const bool isTooLong = input->integers.dtype() == DType::I16 && sizeOf(weights.integers.dtype()) == 1 &&
                         sizeOf(x.dequantized->stored.dtype()) > 1 &&
                         accumulatorFor(largestSumOf(*input)) == DType::I64;
  if (isTooLong) {
    // Two products of bytes are quicker than one with 64-bit sums.
    const auto [upper, lower] = bytesOf(builder, *input);
    const auto join = [&](Expr a, Expr b) { return cast(workingType(dtype), a) * 256 + cast(workingType(dtype), b); };
    return scaled(builder, builder.map(join, sumOf(upper), sumOf(lower)), scale, dtype);
  }
  const Value sum = sumOf(*input);
  Operand result = scaled(builder, sum, scale, dtype);
  result.integerSum = sum;
  return result;
}

Operand contract(const Call& call, const Contraction& contraction) {
  return contract(call.builder(), call.operand(0), call.operand(1), contraction, call.node().isQuantizedLater);
}

}  // namespace ingot::onnx
