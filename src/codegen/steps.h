#pragma once

#include "codegen/functions.h"

namespace ingot {

/// The regions, and for a parallel entry the caller's `parallel_for` and pool.
inline constexpr size_t plainParameters = 3;
inline constexpr size_t parallelParameters = 5;

/// Turns a block of steps into the body of an entry, which is parallel if it has the parameters for that.
void writeSteps(const Program& program, const Block& block, Functions& functions, llvm::Function& entry, bool hooks);

}  // namespace ingot
