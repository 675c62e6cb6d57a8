// What the inner loops of products tell the optimiser. Neither changes a value.
#pragma once

#include "kernels/val.h"

namespace ingot {

/// On a core with few registers, keeps `x` as it is written: computed here, and from what it names. LLVM would
/// otherwise gather loads and products early, or split one pointer into several, and spill them.
Val pinned(Val x);

/// `x >> places`, where the bits that go are 0. A later shift to the left then merges with it.
Val shiftedExactly(Val x, int places);

}  // namespace ingot
