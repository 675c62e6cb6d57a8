#pragma once

#include <vector>

#include "graph/types.h"

namespace ingot {

/// Those of `axes` whose extent is not 1.
Dims withoutUnitAxes(const Shape& shape, Dims axes);

/// Axes of two shapes that span the same elements.
struct AxisGroup {
  Dims from;
  Dims to;
};

/// The finest such groups, without the axes of extent 1: [2, 3, 1, 8] to [6, 2, 4] has {0, 1}->{0} and {3}->{1, 2}.
/// The shapes are not empty.
std::vector<AxisGroup> groupAxes(const Shape& from, const Shape& to);

}  // namespace ingot
