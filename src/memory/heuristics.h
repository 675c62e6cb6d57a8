#pragma once

#include <cstdint>

#include "memory/instance.h"

namespace ingot::memory {

/// Fills the lowest gap with a long item that fits into it, again and again, in O(n log^2 n). It uses no overlaps.
Offsets placeInLayers(const Instance& instance);

/// The lowest of several greedy placements: in layers, and by first fit in as many orders as `meetings` pays for. It
/// stops at the first that is no higher than `goal`.
Offsets placeGreedily(const Instance& instance, int64_t goal, int64_t meetings);

}  // namespace ingot::memory
