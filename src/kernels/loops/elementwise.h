#pragma once

#include <functional>

#include "kernels/loops/effort.h"
#include "kernels/loops/nest.h"

namespace ingot {

/// At every position, stores at the first pointer what `compute` makes of the elements at the others. They come as
/// scalars or as vectors of one length. The first tensor may lie exactly on another.
void emitElementwise(const Vals& pointers, LoopAxes axes, const Effort& effort,
                     const std::function<Val(const Vals&)>& compute);

}  // namespace ingot
