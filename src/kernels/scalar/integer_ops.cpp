#include "kernels/scalar/integer_ops.h"

#include <fmt/core.h>

#include "kernels/lanes.h"

namespace ingot {
namespace {

int bitsOf(Val x) { return 8 * sizeOf(x.dtype()); }

Val no(Val beside) { return constant(*beside.builder, Scalar::ofInteger(DType::Bool, 0)); }

/// 1 in the place of the divisors that could trap.
Val safeDivisor(Val b) {
  return select(isSignedInteger(b.dtype()) ? equal(b, 0) | equal(b, -1) : equal(b, 0), like(b, 1), b);
}

bool comparesPacked(Val x) {
  const int lanes = packedComparisonLanes(x.builder->target(), x.dtype());
  return lanes > 1 && x.lanes() % lanes == 0;
}

/// A packed subtraction leaves a flag for each lane, by which SEL picks.
Val packedExtreme(Val a, Val b, bool largest) {
  const std::string subtraction = fmt::format("llvm.arm.{}sub{}", isSignedInteger(a.dtype()) ? 's' : 'u', bitsOf(a));
  const Val words = inPiecesOf(1, {reinterpret(a, DType::I32), reinterpret(b, DType::I32)}, [&](const Vals& x) {
    intrinsic(subtraction, x[0].type, x);
    return intrinsic("llvm.arm.sel", x[0].type, largest ? x : Vals{x[1], x[0]});
  });
  return reinterpret(words, a.dtype());
}

/// PMULDQ multiplies the lower halves of 64-bit lanes, so even and odd lanes take one each and a blend joins them.
Val mulHighEvenOdd(const Vals& factors) {
  const int lanes = factors[0].lanes();
  const auto roundedProducts = [&](int parity) {
    const auto widened = [&](Val x) {
      const Val pairs = reinterpret(pickLanes(x, lanes, [&](int lane) { return lane | parity; }), DType::I64);
      return (pairs << 32) >> 32;
    };
    return asUnsigned(widened(factors[0]) * widened(factors[1]) + (1 << 30));
  };
  const Val even = reinterpret(roundedProducts(0) >> 31, DType::I32);
  // LLVM would move the shift into a constant factor, which then no longer fits PMULDQ.
  const Val odd = reinterpret(even.builder->opaque(roundedProducts(1)) << 1, DType::I32);
  std::vector<int> picks(lanes);
  for (int lane = 0; lane < lanes; ++lane) picks[lane] = lane + lane % 2 * lanes;
  return even.builder->shuffle(even, odd, picks);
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
  const Target& target = a.builder->target();
  if (target.architecture == Architecture::X86 && target.has("sse4.1") && a.lanes() > 1) {
    return inPiecesOf(a.lanes() <= 4 ? 4 : target.lanes(DType::I32), {a, b}, mulHighEvenOdd);
  }
  if (target.architecture == Architecture::Arm && target.has("mclass") && !target.has("thumb2")) {
    return mulHighByHalves(a, b);
  }
  return convert((convert(a, DType::I64) * convert(b, DType::I64) + (1 << 30)) >> 31, DType::I32);
}

/// Empty if the target has no such instruction.
std::string_view mulHighInstruction(const Target& target) {
  if (target.has("mve")) return "llvm.arm.mve.vqrdmulh";
  if (!target.has("neon")) return {};
  return target.architecture == Architecture::AArch64 ? "llvm.aarch64.neon.sqrdmulh" : "llvm.arm.neon.vqrdmulh";
}

}  // namespace

Val like(Val x, const ValOrNumber& number) { return splat(number.beside(x), x.lanes()); }
Val asUnsigned(Val x) { return reinterpret(x, unsignedIntegerOfSize(sizeOf(x.dtype()))); }
Val asSigned(Val x) { return reinterpret(x, signedIntegerOfSize(sizeOf(x.dtype()))); }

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

Val integerMin(Val a, Val b) {
  if (a.dtype() == DType::Bool) return a & b;
  if (comparesPacked(a)) return packedExtreme(a, b, /*largest=*/false);
  return intrinsic(isSignedInteger(a.dtype()) ? "llvm.smin" : "llvm.umin", a.type, {a, b});
}

Val integerMax(Val a, Val b) {
  if (a.dtype() == DType::Bool) return a | b;
  if (comparesPacked(a)) return packedExtreme(a, b, /*largest=*/true);
  return intrinsic(isSignedInteger(a.dtype()) ? "llvm.smax" : "llvm.umax", a.type, {a, b});
}

Val integerClamp(Val x, int64_t low, int64_t high) { return integerMin(integerMax(x, like(x, low)), like(x, high)); }

Val integerAbs(Val x) { return isSignedInteger(x.dtype()) ? intrinsic("llvm.abs", x.type, {x, no(x)}) : x; }

Val shiftLeft(Val x, Val amount) { return select(asUnsigned(amount) < bitsOf(x), x << (amount & (bitsOf(x) - 1)), 0); }

Val shiftRight(Val x, Val amount) {
  const Val places = asUnsigned(amount);
  if (isSignedInteger(x.dtype())) return x >> asSigned(integerMin(places, like(places, bitsOf(x) - 1)));
  return select(places < bitsOf(x), x >> (places & (bitsOf(x) - 1)), 0);
}

Val countLeadingZeros(Val x) { return intrinsic("llvm.ctlz", x.type, {x, no(x)}); }

Val mulHigh(Val a, Val b, bool maySaturate) {
  const std::string_view instruction = mulHighInstruction(a.builder->target());
  if (!instruction.empty() && a.lanes() > 1) {
    return inPiecesOf(4, {a, b}, [&](const Vals& factors) { return intrinsic(instruction, factors[0].type, factors); });
  }
  // No other product gives the lowest int32.
  const Val wrapped = wrappingMulHigh(a, b);
  return maySaturate ? wrapped - convert(equal(wrapped, INT32_MIN), DType::I32) : wrapped;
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
