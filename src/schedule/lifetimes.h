#pragma once

#include <vector>

#include "schedule/program.h"

namespace ingot {

/// When each buffer holds something. Every step takes one moment, in the order of the listing: a loop or branch has
/// one before those of its steps, and a loop another after them.
struct Lifetimes {
  /// Empty for a buffer that nothing uses.
  std::vector<Range> buffers;
  /// By moment; null where no step begins.
  std::vector<const Step*> steps;
  int64_t inferenceEnd = 0;
};

/// A buffer that enters a loop, or keeps rows from one trip to the next, lives through the whole loop. Inputs live from
/// the start, outputs to the end, and states and surviving inputs throughout.
Lifetimes findLifetimes(const Program& program);

/// The first moment of each of the inference's outermost steps, and then the moment after the last.
Dims momentsOfSteps(const Program& program, const Lifetimes& lifetimes);

}  // namespace ingot
