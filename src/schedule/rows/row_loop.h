#pragma once

#include <optional>
#include <vector>

#include "schedule/lifetimes.h"
#include "schedule/rows/pacing.h"

namespace ingot {

/// Consecutive calls as one loop, in which each computes a few rows at a time.
struct RowLoop {
  /// A buffer that lives only in the row loop, and keeps only its last rows.
  struct Ring {
    int buffer = 0;
    int64_t rows = 0;
    int64_t bytes = 0;
    /// The stages during which it lives, if it lasts one trip.
    std::optional<Range> stages;
  };

  std::vector<Pace> paces;
  int64_t trips = 0;
  std::vector<Ring> rings;
  /// How far a buffer that the row loop begins may reach into one that it ends, in the terms of a rising row loop.
  std::vector<PermittedOverlap> overlaps;
  /// The bytes that the rings and the best overlap save, if the rings that last one trip count for nothing.
  int64_t saving = 0;
  /// The most that those rings and scratch take at once.
  int64_t passingBytes = 0;
};

/// `moments` are the calls' own in `lifetimes`.
std::optional<RowLoop> planRowLoop(const Program& program, const Lifetimes& lifetimes, Range moments, Stages stages);

/// Gives the loop, and enters the rings, scratch and overlaps in the program.
Repeat buildRowLoop(const RowLoop& rowLoop, Stages stages, Direction direction, ProgramBuilder& builder);

}  // namespace ingot
