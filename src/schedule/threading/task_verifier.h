#pragma once

#include "schedule/program.h"

namespace ingot {

/// Checks that the tasks among a block's own steps come in whole groups, that each group computes as many elements as
/// its layer has, and that its tasks share neither rows nor scratch.
void verifyTasks(const Program& program, const Block& block);

}  // namespace ingot
