// Weights that are read from a copy in RAM, which the application makes while the step before runs.
#pragma once

#include "schedule/program.h"

namespace ingot {

/// Computes a layer a few channels at a time if its weights are too many for a staging buffer of `bytes`.
void divideForStaging(Program& program, const KernelOptions& options, int64_t bytes);

/// Adds a buffer of at most `bytes` to a planned program. One half holds a step's weights while the other is filled.
void stageWeights(Program& program, const KernelOptions& options, int64_t bytes);

/// Of the constants that are worth a copy, those that steps read where they lie.
int64_t unstagedBytes(const Program& program);

}  // namespace ingot
