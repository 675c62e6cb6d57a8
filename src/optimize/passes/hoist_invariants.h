// Computes before a loop what is the same on every trip, unless that would take more memory than its operands.
//
//   y = loop(x, w, trips=8) {                      e = map(w) { exp(w) }
//     e = map(w) { exp(w) }                  ->    y = loop(x, e, trips=8) {
//     n = map(x, e) { x * e }                        n = map(x, e) { x * e }
//   }                                              }
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph hoistInvariants(const Graph& graph);

}  // namespace ingot::passes
