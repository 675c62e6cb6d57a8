// The integer operations of `ScalarOp` that are more than one of the machine's. Operands have equal lanes.
#pragma once

#include "kernels/val.h"

namespace ingot {

Val integerDiv(Val a, Val b);
Val integerRem(Val a, Val b);
/// These two take bool as well.
Val integerMin(Val a, Val b);
Val integerMax(Val a, Val b);
/// How many lanes these two handle at once in an ordinary register, as Arm's DSP extension can; elsewhere 1.
int packedComparisonLanes(const Target& target, DType dtype);
Val integerAbs(Val x);
Val shiftLeft(Val x, Val amount);
Val shiftRight(Val x, Val amount);

/// The product saturates only if both factors are the lowest int32; `maySaturate` is false where they cannot be.
Val mulHigh(Val a, Val b, bool maySaturate);
Val rescaleTwice(Val x, Val multiplier, Val shift, bool maySaturate = true);
Val rescaleOnce(Val x, Val multiplier, Val shift);

/// min(max(x, low), high) in the form that becomes a saturating instruction.
Val integerClamp(Val x, int64_t low, int64_t high);

}  // namespace ingot
