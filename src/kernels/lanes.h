// Moving values between the lanes of vectors of any length.
#pragma once

#include <functional>

#include "kernels/val.h"

namespace ingot {

/// Lane i of the result is lane pick(i) of `x`.
Val pickLanes(Val x, int count, const std::function<int64_t(int)>& pick);
/// The first `lanes` lanes; those that `x` lacks repeat its last.
Val resized(Val x, int lanes);
/// Gives all the values the length of the longest. Each is a scalar or has that length already.
Vals splatAll(Vals values);

/// Applies `operation` to pieces of exactly `lanes` lanes, as a target's own instructions need.
Val inPiecesOf(int lanes, const Vals& operands, const std::function<Val(const Vals&)>& operation);

/// Whether a bool holds in any lane.
Val anyLane(Val condition);
/// Combines all the lanes into a scalar, in any order.
Val foldLanes(Val x, const std::function<Val(Val, Val)>& combine);

/// `x` holds a matrix row by row, and the result holds it column by column.
Val transposeLanes(Val x, int rows, int columns);

}  // namespace ingot
