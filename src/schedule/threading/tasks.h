#pragma once

#include <optional>

#include "schedule/program_builder.h"

namespace ingot {

/// Replaces each call of the inference that has enough work by at most `threads` tasks, which give the same bits. The
/// calls of row loops stay whole. The program's graph must be alive, and its regions must be planned afterwards.
///
///   @1 = conv (@0, @2)   becomes   @1 = conv (@0, @2) task 1 of 2, rows [0, 28)
///                                  @1 = conv (@0, @2) task 2 of 2, rows [28, 56)
///
/// Each task has scratch of its own, so a call gets fewer where more than `mostLiveBytes` would then be live.
void splitIntoTasks(ProgramBuilder& builder, int threads, std::optional<int64_t> mostLiveBytes = {});

}  // namespace ingot
