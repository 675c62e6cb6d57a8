#include "kernels/scalar/integer_ops.h"

namespace ingot {
namespace {

int bitsOf(Val x) { return 8 * sizeOf(x.dtype()); }

/// 1 in the place of the divisors that could trap.
Val safeDivisor(Val b) {
  return select(isSignedInteger(b.dtype()) ? equal(b, 0) | equal(b, -1) : equal(b, 0), like(b, 1), b);
}

}  // namespace

Val integerDiv(Val a, Val b) {
  Val result = a / safeDivisor(b);
  if (isSignedInteger(a.dtype())) result = select(equal(b, -1), like(a, 0) - a, result);
  return select(notEqual(b, 0), result, 0);
}

Val integerRem(Val a, Val b) { return a % safeDivisor(b); }

int packedComparisonLanes(const Target& target, DType dtype) {
  const bool packs = target.has("thumb2") && target.has("dsp") && target.allowsUnalignedAccess() && isInteger(dtype) &&
                     sizeOf(dtype) < 4 && target.lanes(dtype) == 1;
  return packs ? 4 / sizeOf(dtype) : 1;
}

Val integerMin(Val a, Val b) { return a.dtype() == DType::Bool ? a & b : intrinsic(Intrinsic::Min, {a, b}); }
Val integerMax(Val a, Val b) { return a.dtype() == DType::Bool ? a | b : intrinsic(Intrinsic::Max, {a, b}); }

Val integerClamp(Val x, int64_t low, int64_t high) { return integerMin(integerMax(x, like(x, low)), like(x, high)); }

Val integerAbs(Val x) { return isSignedInteger(x.dtype()) ? intrinsic(Intrinsic::Abs, {x}) : x; }

Val shiftLeft(Val x, Val amount) { return select(asUnsigned(amount) < bitsOf(x), x << (amount & (bitsOf(x) - 1)), 0); }

Val shiftRight(Val x, Val amount) {
  const Val places = asUnsigned(amount);
  if (isSignedInteger(x.dtype())) return x >> asSigned(integerMin(places, like(places, bitsOf(x) - 1)));
  return select(places < bitsOf(x), x >> (places & (bitsOf(x) - 1)), 0);
}

Val mulHigh(Val a, Val b, bool maySaturate) {
  return intrinsic(maySaturate ? Intrinsic::MulHigh : Intrinsic::MulHighInRange, {a, b});
}

Val rescaleTwice(Val x, Val multiplier, Val shift, bool maySaturate) {
  const Val high = mulHigh(x << integerClamp(shift, 0, 30), multiplier, maySaturate);
  // Halves, rounded up after negative values have lost 1. Nothing overflows, since `high` is above the lowest int32.
  const Val halves = (high + (high >> 31)) >> (integerClamp(shift, -31, -1) ^ -1);
  return select(shift < 0, halves - (halves >> 1), high);
}

Val rescaleOnce(Val x, Val multiplier, Val shift) {
  const Val places = convert(like(x, 30) - integerClamp(shift, -31, 30), DType::I64);
  const Val halves = (convert(x, DType::I64) * convert(multiplier, DType::I64)) >> places;
  return convert(integerClamp((halves + 1) >> 1, INT32_MIN, INT32_MAX), DType::I32);
}

}  // namespace ingot
