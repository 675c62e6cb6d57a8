#include "graph/axis_groups.h"

namespace ingot {

Dims withoutUnitAxes(const Shape& shape, Dims axes) {
  std::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1; });
  return axes;
}

std::vector<AxisGroup> groupAxes(const Shape& from, const Shape& to) {
  std::vector<AxisGroup> groups;
  int64_t fromElements = 1;
  int64_t toElements = 1;
  for (int64_t axis = 0, next = 0; axis < std::ssize(from); ++axis) {
    if (from[axis] == 1) continue;
    if (fromElements == toElements) groups.emplace_back();
    groups.back().from.push_back(axis);
    for (fromElements *= from[axis]; toElements < fromElements; toElements *= to[next++]) {
      if (to[next] != 1) groups.back().to.push_back(next);
    }
  }
  return groups;
}

}  // namespace ingot
