#pragma once

#include "schedule/program.h"

namespace ingot {

/// Takes each input and output out of the mutable region, and makes it a region of its own, after the others. The
/// inputs must survive, so that no port shares its buffer.
void givePortsRegions(Program& program);

}  // namespace ingot
