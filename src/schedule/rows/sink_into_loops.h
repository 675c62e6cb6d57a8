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

/// The same for matrix products, where it lowers the peak and costs next to no time. If one row a trip would cost more,
/// the product computes a few, and an inner loop takes them one by one. The builder is the one that lowered the graph,
/// and may add no constants afterwards.
void sinkIntoLoopsCheaply(ProgramBuilder& builder);

}  // namespace ingot
