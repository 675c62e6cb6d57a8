#include "optimize/reshaping.h"

#include <algorithm>

namespace ingot::passes {
namespace {

Dims longAxes(const Shape& shape) {
  return withoutUnitAxes(shape, identityPermutation(static_cast<int>(shape.size())));
}

}  // namespace

bool movesOnlyUnitAxes(const Shape& shape, const Dims& permutation) {
  return std::ranges::is_sorted(withoutUnitAxes(shape, permutation));
}

std::optional<Dims> carryOrder(const Shape& from, const Dims& order, const Shape& to) {
  const std::vector<AxisGroup> groups = groupAxes(from, to);
  const Dims sequence = withoutUnitAxes(from, order);
  Dims carried;
  for (auto axis = sequence.begin(); axis != sequence.end();) {
    const auto group = std::ranges::find(groups, *axis, [](const AxisGroup& group) { return group.from[0]; });
    if (group == groups.end()) return std::nullopt;
    for (int64_t member : group->from) {
      if (axis == sequence.end() || *axis != member) return std::nullopt;
      ++axis;
    }
    carried.insert(carried.end(), group->to.begin(), group->to.end());
  }
  // An axis of extent 1 may go anywhere: it goes before the axis that follows it.
  for (int64_t axis = std::ssize(to) - 1; axis >= 0; --axis) {
    if (to[axis] == 1) carried.insert(axis == 0 ? carried.begin() : std::ranges::find(carried, axis + 1), axis);
  }
  return carried;
}

std::optional<Shape> carryOperand(const Shape& operand, const Shape& from, const Shape& to) {
  // Runs of axes along which the operand varies alternate with runs along which it repeats.
  struct Run {
    int64_t extent;
    bool varies;
  };
  std::vector<Run> runs;
  for (int64_t axis : longAxes(from)) {
    const bool varies = operand[axis] != 1;
    if (runs.empty() || runs.back().varies != varies) runs.push_back({1, varies});
    runs.back().extent *= from[axis];
  }
  Shape carried(to.size(), 1);
  auto run = runs.begin();
  for (int64_t axis : longAxes(to)) {
    if (run->extent % to[axis] != 0) return std::nullopt;
    if (run->varies) carried[axis] = to[axis];
    run->extent /= to[axis];
    if (run->extent == 1) ++run;
  }
  return carried;
}

bool liesWithin(const op::Slice& slice, int axis, int64_t extent) {
  const int64_t last = slice.starts[axis] + (slice.shape[axis] - 1) * slice.steps[axis];
  return std::min(slice.starts[axis], last) >= 0 && std::max(slice.starts[axis], last) < extent;
}

Box Box::around(const op::Slice& slice) {
  Box box{slice.starts, slice.shape};
  for (size_t axis = 0; axis < box.shape.size(); ++axis) {
    const int64_t reach = (slice.shape[axis] - 1) * slice.steps[axis];
    box.starts[axis] += std::min<int64_t>(reach, 0);
    box.shape[axis] = std::abs(reach) + 1;
  }
  return box;
}

Box Box::joinedWith(const std::optional<Box>& other) const {
  Box box = *this;
  for (size_t axis = 0; other && axis < shape.size(); ++axis) {
    box.starts[axis] = std::min(starts[axis], other->starts[axis]);
    box.shape[axis] = std::max(starts[axis] + shape[axis], other->starts[axis] + other->shape[axis]) - box.starts[axis];
  }
  return box;
}

Value padToWhole(GraphBuilder& builder, Value part, const Dims& starts, const Shape& whole) {
  Dims after = whole;
  for (int axis = 0; axis < part.rank(); ++axis) after[axis] -= starts[axis] + part.shape()[axis];
  return builder.pad(part, starts, after, Scalar::ofBits(part.dtype(), 0));
}

Value reshapeOnce(GraphBuilder& builder, Value x, const Shape& shape) {
  while (x.shape() != shape && madeBy<op::Reshape>(x)) x = sourceOf(x);
  return builder.reshape(x, shape);
}

std::optional<Formula> carryFormula(GraphBuilder& builder, Formula formula, const Shape& from, const Shape& to) {
  for (Value& argument : formula.arguments) {
    if (!argument) continue;
    const std::optional<Shape> shape = carryOperand(argument.shape(), from, to);
    if (!shape) return std::nullopt;
    argument = reshapeOnce(builder, argument, *shape);
  }
  return formula;
}

}  // namespace ingot::passes
