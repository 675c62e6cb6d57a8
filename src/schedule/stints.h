// Divides the work of a planned program, so that an inference can give way at bounded intervals. Nothing moves in RAM.
#pragma once

#include "schedule/program_builder.h"

namespace ingot {

/// Gives each call of the inference a `Stint` of at most `cycles`. Where one row takes longer, the call becomes
/// several, for ranges along another axis. If that is not enough, the error gives an interval that is.
void divideIntoStints(ProgramBuilder& builder, int64_t cycles);

}  // namespace ingot
