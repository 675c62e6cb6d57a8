#include "kernels/scalar/expansions.h"

#include <cmath>

#include "kernels/lanes.h"
#include "kernels/scalar/cast.h"
#include "kernels/scalar/float_ops.h"
#include "kernels/scalar/integer_ops.h"
#include "support/error.h"

namespace ingot {
namespace {

/// `pick` gives its first operand if either is NaN.
Val extreme(Val a, Val b, Val (*pick)(Val, ValOrNumber)) {
  if (!isFloat(a.dtype())) return pick(a, b);
  const Target& target = a.builder->target();
  if (target.architecture == Architecture::Arm && target.lanes(a.dtype()) > 1 && a.lanes() > 1) {
    return select(isNan(b), b, pick(a, b));
  }
  // A scalar unit answers both questions with one comparison, and x86 sets all the bits with an OR.
  const Val nan = constant(*a.builder, Scalar::ofInteger(signedIntegerOfSize(sizeOf(a.dtype())), -1));
  return inPiecesOf(target.lanes(a.dtype()) > 1 ? a.lanes() : 1, {a, b}, [&](const Vals& x) {
    return select(isNan(x[0]) | isNan(x[1]), reinterpret(nan, a.dtype()), pick(x[0], x[1]));
  });
}

Val withSignOf(Val magnitude, Val sign) {
  const int64_t signBit = Scalar::lowest(asSigned(sign).dtype()).integer();
  return reinterpret((asSigned(magnitude) & ~signBit) | (asSigned(sign) & signBit), sign.dtype());
}

Val roundByAdding(Val x) {
  // From here on, the type has only whole numbers.
  const double limit = x.dtype() == DType::F32 ? 0x1p23 : 0x1p52;
  const Val size = floatAbs(x);
  return select(size < limit, copySign(size + limit - limit, x), x);
}

Val floorFromNearest(Val x) {
  const Val nearest = floatRoundEven(x);
  return select(nearest > x, nearest - 1, nearest);
}

/// Correctly rounded, one bit of the root at a time.
Val sqrtByIntegers(Val x) {
  const Val bits = asSigned(x);
  const Val denormalShift = integerMax(intrinsic(Intrinsic::CountLeadingZeros, {bits}) - 8, like(bits, 0));
  const Val exponent = integerMax(bits >> 23, like(bits, 1)) - denormalShift - 127;
  const Val significand = (((bits << denormalShift) & 0x7fffff) | 0x800000) << (exponent & 1);
  const Vals start{significand << 1, like(bits, 0), like(bits, 1 << 24)};
  const Val root = repeat(*x.builder, 25, start, [](Val, const Vals& state) -> Vals {
    const Val rest = state[0];
    const Val bit = state[2];
    const Val trial = (state[1] << 1) + bit;
    const Val fits = trial <= rest;
    return {select(fits, rest - trial, rest) << 1, select(fits, state[1] + bit, state[1]), bit >> 1};
  })[1];
  // A root is never halfway between two floats, and its leading bit adds 1 to the exponent.
  const Val result = ((root + 1) >> 1) + (((exponent >> 1) + 126) << 23);
  const Val isOrdinary = asUnsigned(bits - 1) < 0x7f7fffff;
  const Val special = select(asUnsigned(bits) > 0x80000000, like(bits, 0x7fc00000), bits);
  return reinterpret(select(isOrdinary, result, special), DType::F32);
}

Val clampAndConvert(Val x, DType dtype) {
  const Scalar highest = Scalar::highest(dtype);
  // Where the float type lacks the highest integer, that rounds up to a power of 2.
  const bool isExact = sizeOf(dtype) < sizeOf(x.dtype());
  const double limit = isExact ? highest.real() : Scalar::ofBits(x.dtype(), highest.to(x.dtype()).bits() - 1).real();
  const Val inRange = floatClamp(select(equal(x, x), x, 0), Scalar::lowest(dtype).real(), limit);
  const Val result = convert(sizeOf(dtype) < 4 ? convert(inRange, DType::I32) : inRange, dtype);
  return isExact ? result : select(x > limit, constant(*x.builder, highest), result);
}

/// A binary search for the highest bit.
Val leadingZerosByHalving(Val x) {
  const int width = 8 * sizeOf(x.dtype());
  Val rest = asUnsigned(x);
  Val count = like(rest, width);
  for (int places = width / 2; places > 0; places /= 2) {
    const Val reaches = notEqual(rest >> places, 0);
    count = select(reaches, count - places, count);
    rest = select(reaches, rest >> places, rest);
  }
  return reinterpret(count - rest, x.dtype());
}

Val funnelShiftLeft(Val high, Val low, Val places) {
  const int last = 8 * sizeOf(high.dtype()) - 1;
  return (high << (places & last)) | ((low >> 1) >> ((places ^ last) & last));
}

/// For cores without a long multiply. No partial sum overflows.
Val mulHighByHalves(Val a, Val b) {
  const Val aLow = a & 0xffff;
  const Val bLow = b & 0xffff;
  const Val first = (a >> 16) * bLow + asSigned(asUnsigned(aLow * bLow) >> 16);
  const Val second = aLow * (b >> 16) + (first & 0xffff) + (1 << 14);
  return (((a >> 16) * (b >> 16) + (first >> 16)) << 1) + (second >> 15);
}

Val wrappingMulHigh(Val a, Val b) {
  if (a.builder->target().isThumb1()) return mulHighByHalves(a, b);
  return convert((convert(a, DType::I64) * convert(b, DType::I64) + (1 << 30)) >> 31, DType::I32);
}

/// `combine` gets the operands' lower halves, and then their upper ones, as signed int32.
Vals byHalves(const Vals& words, const std::function<Val(const Vals&)>& combine) {
  Vals lower;
  Vals upper;
  for (const Val word : words) {
    lower.push_back(convert(convert(word, DType::I16), DType::I32));
    upper.push_back(asSigned(word) >> 16);
  }
  return {combine(lower), combine(upper)};
}

Val wordOfHalves(const Vals& words, const std::function<Val(const Vals&)>& combine) {
  const Vals halves = byHalves(words, combine);
  return reinterpret((halves[0] & 0xffff) | (halves[1] << 16), words[0].dtype());
}

Val loadEach(Val table, Val indices) {
  const DType index = table.builder->target().indexType;
  return inPiecesOf(1, {indices}, [&](const Vals& lane) { return load(table + convert(asUnsigned(lane[0]), index)); });
}

}  // namespace

Val expand(Intrinsic op, DType result, const Vals& operands) {
  const Vals& x = operands;
  switch (op) {
    case Intrinsic::Min: return extreme(x[0], x[1], min);
    case Intrinsic::Max: return extreme(x[0], x[1], max);
    case Intrinsic::Abs: return isFloat(result) ? withSignOf(x[0], like(x[0], 0)) : max(x[0], like(x[0], 0) - x[0]);
    case Intrinsic::MultiplyAdd: return x[0] * x[1] + x[2];
    case Intrinsic::CopySign: return withSignOf(x[0], x[1]);
    case Intrinsic::Floor: return floorFromNearest(x[0]);
    case Intrinsic::Ceil: return floatNeg(intrinsic(Intrinsic::Floor, {floatNeg(x[0])}));
    case Intrinsic::RoundEven: return roundByAdding(x[0]);
    case Intrinsic::Sqrt: return result == DType::F32 ? sqrtByIntegers(x[0]) : callLibmPerLane("sqrt", x);
    case Intrinsic::SaturatingCast: return clampAndConvert(x[0], result);
    case Intrinsic::CountLeadingZeros: return leadingZerosByHalving(x[0]);
    case Intrinsic::CountTrailingZeros:
      return like(x[0], 8 * sizeOf(result)) - intrinsic(Intrinsic::CountLeadingZeros, {(x[0] - 1) & (x[0] ^ -1)});
    case Intrinsic::FunnelShiftLeft: return funnelShiftLeft(x[0], x[1], x[2]);
    case Intrinsic::MulHigh: {
      // No other product gives the lowest int32.
      const Val wrapped = intrinsic(Intrinsic::MulHighInRange, x);
      return wrapped - convert(equal(wrapped, INT32_MIN), DType::I32);
    }
    case Intrinsic::MulHighInRange: return wrappingMulHigh(x[0], x[1]);
    case Intrinsic::Clamp: return integerMin(integerMax(x[0], like(x[0], x[1])), like(x[0], x[2]));
    case Intrinsic::DualMultiplyAdd: {
      const Vals products = byHalves({x[0], x[1]}, [](const Vals& half) { return half[0] * half[1]; });
      return x[2] + reinterpret(products[0] + products[1], result);
    }
    case Intrinsic::SignedEvenBytes: return wordOfHalves(x, [](const Vals& half) { return (half[0] << 24) >> 24; });
    case Intrinsic::UnsignedEvenBytes: return x[0] & 0x00ff00ff;
    case Intrinsic::AddHalves: return wordOfHalves(x, [](const Vals& half) { return half[0] + half[1]; });
    case Intrinsic::SubtractHalves: return wordOfHalves(x, [](const Vals& half) { return half[0] - half[1]; });
    case Intrinsic::AnyLane: return foldLanes(x[0], [](Val a, Val b) { return a | b; });
    case Intrinsic::Lookup: return emitCast(loadEach(x[0], x[1]), result);
  }
  internalError("an unknown intrinsic");
}

}  // namespace ingot
