#pragma once

#include "schedule/program.h"

namespace ingot {

/// Checks a planned program: each view stays in its buffer on every trip and each buffer in its region, constants are
/// only read, kernels get the layouts that they need, and no buffer is overwritten while it is live.
void verifyProgram(const Program& program);

}  // namespace ingot
