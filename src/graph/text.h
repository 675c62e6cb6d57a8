// The text form of a graph, described in docs/internals/ir.md:
//
//   input x: float32[1, 8, 8, 3]
//   w = float32[3, 3, 3, 4] random(1, -1, 1)
//   b = float32[1, 1, 1, 4] {0.5, 0, 1, -2}
//   y = conv(x, w, stride=[2, 2], before=[1, 1], after=[1, 1]) { max(acc + b, 0) }
//   z = map(y) { y * sigmoid(y) }
//   output z
#pragma once

#include <string>
#include <string_view>

#include "graph/graph.h"

namespace ingot {

/// `parseGraph` reads this back as the same computation. Seals, tensor names, and of a port all but its name, scale and
/// zero point are left out.
std::string toString(const Graph& graph);
/// For reading only: large constants are left out.
std::string toAbridgedString(const Graph& graph);
/// Argument i is written `$i`.
std::string toString(const Expr& expr);

/// A mistake is refused as `Invalid`, with its line.
Graph parseGraph(std::string_view text);

}  // namespace ingot
