#pragma once

#include "kernels/val.h"

namespace ingot {

/// The intrinsic in terms of the builder's basic operations, and of simpler intrinsics.
Val expand(Intrinsic op, DType result, const Vals& operands);

}  // namespace ingot
