// A recurrent layer projects all its inputs first, which is fast, but keeps the projections of all steps at once.
//
//   p = matmul(x)           repeat 28
//   repeat 28         =>      p[0], in a ring of 1 = matmul(x[trip])
//     h = f(h, p[trip])       h = f(h, p[0])
#pragma once

#include "schedule/program_builder.h"

namespace ingot {

/// Moves into a loop each call whose rows only that loop reads, one a trip, if that takes less memory. Says whether
/// there was any.
bool sinkIntoLoops(ProgramBuilder& builder);

}  // namespace ingot
