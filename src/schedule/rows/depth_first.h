#pragma once

#include "schedule/program_builder.h"

namespace ingot {

/// Makes row loops of chains of layers whose tensors are too large for the second-level cache and whose weights are
/// small, so that each row is used while it is still there. No result changes.
void passRowsThroughCache(ProgramBuilder& builder);

}  // namespace ingot
