// Trades time for memory: consecutive layers become one loop over rows.
//
//   a = conv(x)         repeat 34
//   b = conv(a)    =>     a[row], in a ring of 3 = conv(x)     from trip 0
//   y = conv(b)           b[row], in a ring of 3 = conv(a)     from trip 1
//                         y[row], trailing x     = conv(b)     from trip 2
#pragma once

#include "kernels/select.h"
#include "schedule/program.h"

namespace ingot {

/// The fastest form of the program whose RAM is at most `limit`, with its regions planned. If there is none, the
/// smallest, which does not depend on the limit. No row is computed twice, and no result changes.
Program fitByRows(const Program& program, const KernelOptions& options, int64_t limit);

/// The form that saves most memory for its time, with its regions planned. It adds at most the share `slowdown` to the
/// modelled cycles.
Program saveRamCheaply(const Program& program, const KernelOptions& options, double slowdown);

/// Whether a slower program saves enough memory to be preferred where both are too large.
bool isNotablySmaller(const Program& slower, const Program& faster);

}  // namespace ingot
