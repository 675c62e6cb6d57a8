// Copies and fills, which move dense runs as words or vectors whatever the elements are.
#pragma once

#include "kernels/loops/nest.h"
#include "kernels/select.h"

namespace ingot {

/// The axes have the destination's stride, then the source's.
void emitCopy(Val destination, Val source, LoopAxes axes, Goal goal);
/// `value` is a scalar of the destination's type.
void emitFill(Val destination, Val value, LoopAxes axes, Goal goal);

}  // namespace ingot
