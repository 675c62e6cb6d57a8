// Seeded problems, and the slow and obvious answer to small ones.
#pragma once

#include <cstdint>
#include <random>

#include "ingot/offset_planner.h"

namespace ingot::testing {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  /// Both ends are included.
  int64_t roll(int64_t low, int64_t high) { return low + static_cast<int64_t>(engine_() % (high - low + 1)); }

 private:
  std::mt19937_64 engine_;
};

/// Up to eight small buffers, often with equal lifetimes and sizes.
OffsetProblem smallProblem(Dice& dice, bool alignments, bool overlaps);

/// A rectangle of the given height that was cut up at random, so that its pieces fit into it without a gap.
OffsetProblem cutUpRectangle(Dice& dice, int pieces, int64_t height);

/// Tries every offset of every buffer.
int64_t leastHeightByBruteForce(const OffsetProblem& problem);

/// Looks at every pair of buffers.
bool isValidByBruteForce(const OffsetProblem& problem, const std::vector<int64_t>& offsets);

}  // namespace ingot::testing
