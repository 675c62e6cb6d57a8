#pragma once

#include "kernels/val.h"

namespace ingot {

/// table[clamp(index, 0, size - 1)] for each lane of the int32 `index`.
Val emitLookup(Val table, int64_t size, Val index);

}  // namespace ingot
