// Exact operations on float32 and float64, inline on targets that lack the instruction. Operands have equal lanes.
#pragma once

#include <string_view>

#include "kernels/val.h"

namespace ingot {

Val isNan(Val x);
Val floatAbs(Val x);
Val floatNeg(Val x);
Val copySign(Val magnitude, Val sign);

/// NaN stays. The limits must not be NaN, which makes these cheaper than `Intrinsic::Min` and `Max`.
Val floatAtMost(Val x, double high);
Val floatAtLeast(Val x, double low);
Val floatClamp(Val x, double low, double high);

bool hasRoundingInstructions(const Target& target, DType dtype);
Val floatRoundEven(Val x);
Val floatRem(Val a, Val b);

/// Calls the maths library for each lane. `name` is that of the float64 function.
Val callLibmPerLane(std::string_view name, const Vals& operands);

}  // namespace ingot
