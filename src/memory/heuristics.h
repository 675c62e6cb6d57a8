#pragma once

#include <cstdint>

#include "memory/instance.h"

namespace ingot::memory {

/// The lowest of several greedy placements. It stops at the first that is no higher than `goal`.
Offsets placeGreedily(const Instance& instance, int64_t goal);

}  // namespace ingot::memory
