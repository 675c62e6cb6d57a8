#pragma once

#include "schedule/program_builder.h"

namespace ingot {

/// Replaces each call of the inference that has enough work by at most `threads` tasks, which give the same bits. The
/// program's graph must be alive, and it must have neither row loops nor a plan yet.
///
///   @1 = conv (@0, @2)   becomes   @1 = conv (@0, @2) task 1 of 2, rows [0, 28)
///                                  @1 = conv (@0, @2) task 2 of 2, rows [28, 56)
void splitIntoTasks(ProgramBuilder& builder, int threads);

}  // namespace ingot
