#include "kernels/scalar/float_ops.h"

#include <cmath>
#include <string>

#include "kernels/lanes.h"
#include "kernels/scalar/integer_ops.h"

namespace ingot {
namespace {

Val signBit(Val bits) { return like(bits, 1) << (8 * sizeOf(bits.dtype()) - 1); }

bool hasMinimumThatKeepsNan(const Target& target) {
  return target.architecture == Architecture::AArch64 || target.architecture == Architecture::WebAssembly;
}

/// `pick` gives its first operand if either is NaN.
Val extreme(Val a, Val b, std::string_view instruction, Val (*pick)(Val, ValOrNumber)) {
  const Target& target = a.builder->target();
  if (hasMinimumThatKeepsNan(target)) return intrinsic(instruction, a.type, {a, b});
  if (target.architecture == Architecture::Arm && target.lanes(a.dtype()) > 1 && a.lanes() > 1) {
    return select(isNan(b), b, pick(a, b));
  }
  // A scalar unit answers both questions with one comparison, and x86 sets all the bits with an OR.
  const Val nan = constant(*a.builder, Scalar::ofInteger(signedIntegerOfSize(sizeOf(a.dtype())), -1));
  return inPiecesOf(target.lanes(a.dtype()) > 1 ? a.lanes() : 1, {a, b}, [&](const Vals& x) {
    return select(isNan(x[0]) | isNan(x[1]), reinterpret(nan, a.dtype()), pick(x[0], x[1]));
  });
}

/// From here on, the type has only whole numbers.
double firstWithoutFraction(Val x) { return x.dtype() == DType::F32 ? 0x1p23 : 0x1p52; }

/// Correctly rounded, one bit of the root at a time.
Val sqrtByIntegers(Val x) {
  const Val bits = asSigned(x);
  const Val denormalShift = integerMax(countLeadingZeros(bits) - 8, like(bits, 0));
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

}  // namespace

Val isNan(Val x) { return notEqual(x, x); }
Val floatAbs(Val x) { return intrinsic("llvm.fabs", x.type, {x}); }
Val floatNeg(Val x) { return reinterpret(asUnsigned(x) ^ signBit(asUnsigned(x)), x.dtype()); }
Val copySign(Val magnitude, Val sign) { return intrinsic("llvm.copysign", sign.type, {magnitude, sign}); }

Val floatMin(Val a, Val b) { return extreme(a, b, "llvm.minimum", min); }
Val floatMax(Val a, Val b) { return extreme(a, b, "llvm.maximum", max); }

Val floatAtMost(Val x, double high) {
  return hasMinimumThatKeepsNan(x.builder->target()) ? floatMin(x, like(x, high)) : min(x, high);
}

Val floatAtLeast(Val x, double low) {
  return hasMinimumThatKeepsNan(x.builder->target()) ? floatMax(x, like(x, low)) : max(x, low);
}

Val floatClamp(Val x, double low, double high) { return floatAtMost(floatAtLeast(x, low), high); }

bool hasRoundingInstructions(const Target& target, DType dtype) {
  if (!target.hasFloatUnit(dtype)) return false;
  switch (target.architecture) {
    case Architecture::X86: return target.has("sse4.1");
    case Architecture::Arm: return target.has("fp-armv8d16sp");
    case Architecture::AArch64:
    case Architecture::WebAssembly: return true;
    default: return false;
  }
}

Val floatRoundEven(Val x) {
  if (hasRoundingInstructions(x.builder->target(), x.dtype())) return intrinsic("llvm.roundeven", x.type, {x});
  const Val size = floatAbs(x);
  const double limit = firstWithoutFraction(x);
  return select(size < limit, copySign(size + limit - limit, x), x);
}

Val floatFloor(Val x) {
  if (hasRoundingInstructions(x.builder->target(), x.dtype())) return intrinsic("llvm.floor", x.type, {x});
  const Val nearest = floatRoundEven(x);
  return select(nearest > x, nearest - 1, nearest);
}

Val floatCeil(Val x) {
  if (hasRoundingInstructions(x.builder->target(), x.dtype())) return intrinsic("llvm.ceil", x.type, {x});
  return floatNeg(floatFloor(floatNeg(x)));
}

// Long division in base 2, in which every step is exact. The tests for 0 end the loops where denormals are flushed.
Val floatRem(Val a, Val b) {
  CodeBuilder& code = *a.builder;
  const Val isDefined = (floatAbs(a) < INFINITY) & (floatAbs(b) > 0);
  const Val divides = isDefined & (floatAbs(a) >= floatAbs(b));
  const Val dividend = select(divides, floatAbs(a), 0);
  const Val divisor = select(divides, floatAbs(b), 1);

  const auto canDouble = [&](const Vals& state) {
    const Val twice = state[0] + state[0];
    return (twice <= dividend) & (twice > 0);
  };
  const Val largest = code.loopWhile(
      {divisor}, [&](const Vals& state) { return anyLane(canDouble(state)); },
      [&](const Vals& state) { return Vals{select(canDouble(state), state[0] + state[0], state[0])}; })[0];
  const Val rest = code.loopWhile(
      {dividend, largest}, [&](const Vals& state) { return anyLane((state[0] >= divisor) & (state[1] > 0)); },
      [&](const Vals& state) -> Vals {
        const Val fits = (state[0] >= state[1]) & (state[0] >= divisor);
        return {select(fits, state[0] - state[1], state[0]), state[1] * 0.5};
      })[0];
  return select(divides, copySign(rest, a), select(isDefined, a, NAN));
}

Val floatSqrt(Val x) {
  if (x.builder->target().hasFloatUnit(x.dtype())) return intrinsic("llvm.sqrt", x.type, {x});
  return x.dtype() == DType::F32 ? sqrtByIntegers(x) : callLibmPerLane("sqrt", {x});
}

Val callLibmPerLane(std::string_view name, const Vals& operands) {
  const DType dtype = operands.front().dtype();
  const std::string symbol = std::string(name) + (dtype == DType::F32 ? "f" : "");
  return inPiecesOf(1, operands, [&](const Vals& lane) { return lane.front().builder->callLibm(symbol, dtype, lane); });
}

}  // namespace ingot
