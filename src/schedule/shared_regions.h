#pragma once

#include <span>

#include "schedule/program.h"

namespace ingot {

/// Moves planned programs that never run at once into one set of regions, whose sizes each then has. Equal constants
/// are stored once, each program keeps a range of the mutable region, and all share the activations.
void shareRegions(std::span<Program* const> programs);

}  // namespace ingot
