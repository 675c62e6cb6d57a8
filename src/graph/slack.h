// An element's slack is how far right code may stray from the interpreter there, by the rule in docs/numerics.md:
//
//   - Inputs and constants have none, nor has arithmetic on operands that have none.
//   - A sum gains `tolerance` times the size of its own terms, and a function such as exp a sixteenth of that share
//     of its result.
//   - Each operation passes on what the slack of its operands can do to its result. Within a product, those add up as
//     independent errors do, since the worst case would grow tenfold with each layer and soon allow anything.
//   - Infinite slack allows anything, NaN too: it is that of a quotient whose divisor could be 0.
//   - A comparison that could go either way has slack.
//   - An integer has slack only if it was rounded from a float whose slack reaches over a boundary of that rounding,
//     and as much as the other side would change it. Formulas, movement, minima and maxima pass that on. Sums and
//     products of integers do not, since one tie would soon excuse every later element; nor do indices, states, or the
//     results of a body.
#pragma once

#include "graph/graph.h"

namespace ingot {

/// The same computation, in which each output but a bool is followed by its slack as float64.
Graph withSlack(const Graph& graph, double tolerance);

}  // namespace ingot
