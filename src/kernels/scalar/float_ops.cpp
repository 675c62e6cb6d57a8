#include "kernels/scalar/float_ops.h"

#include <cmath>
#include <string>

#include "kernels/lanes.h"

namespace ingot {

Val isNan(Val x) { return notEqual(x, x); }
Val floatAbs(Val x) { return intrinsic(Intrinsic::Abs, {x}); }
Val floatNeg(Val x) { return reinterpret(asSigned(x) ^ Scalar::lowest(asSigned(x).dtype()).integer(), x.dtype()); }
Val copySign(Val magnitude, Val sign) { return intrinsic(Intrinsic::CopySign, {magnitude, sign}); }
Val floatRoundEven(Val x) { return intrinsic(Intrinsic::RoundEven, {x}); }

Val floatAtMost(Val x, double high) {
  const Val native = x.builder->instruction(Intrinsic::Min, x.dtype(), {x, like(x, high)});
  return native ? native : min(x, high);
}

Val floatAtLeast(Val x, double low) {
  const Val native = x.builder->instruction(Intrinsic::Max, x.dtype(), {x, like(x, low)});
  return native ? native : max(x, low);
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

Val callLibmPerLane(std::string_view name, const Vals& operands) {
  const DType dtype = operands.front().dtype();
  const std::string symbol = std::string(name) + (dtype == DType::F32 ? "f" : "");
  return inPiecesOf(1, operands, [&](const Vals& lane) { return lane.front().builder->callLibm(symbol, dtype, lane); });
}

}  // namespace ingot
