// Covers a run-time number of elements with blocks of a few fixed sizes.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/val.h"

namespace ingot {

/// Blocks of this size are taken while at least `fewest` elements remain, and while they lie within the extent.
struct Rung {
  int64_t size = 1;
  int64_t fewest = 1;
};

/// The largest blocks first. The last have one element.
using Ladder = std::vector<Rung>;

/// Those of the falling sizes that fit the extent, and 1. It goes no further than the count.
Ladder exactLadder(std::span<const int64_t> sizes, int64_t extent);

/// `body` gets each block's start, and its rung's position.
void descend(const Ladder& ladder, Val count, int64_t extent, const std::function<void(Val, size_t)>& body);

}  // namespace ingot
