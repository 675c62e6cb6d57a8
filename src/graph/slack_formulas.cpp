#include "graph/slack_formulas.h"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <vector>

#include "graph/scalar_op_table.h"

namespace ingot {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

Expr sizeOfValue(const Expr& x) { return abs(cast(DType::F64, x)); }
Expr orZero(const Slack& slack) { return slack.value_or(Scalar::ofReal(DType::F64, 0)); }
Expr totalOf(const Slack& a, const Slack& b) { return a && b ? *a + *b : a.value_or(orZero(b)); }

/// The most that the result moves when each operand goes to either end of its slack.
Expr movementAtCorners(const Expr& part, std::span<const Slack> slacks) {
  std::vector<std::vector<Expr>> corners{part.operands()};
  for (size_t i = 0; i < slacks.size(); ++i) {
    const Slack& slack = slacks[i];
    if (!slack) continue;
    const Expr& x = part.operands()[i];
    for (size_t corner = corners.size(); corner-- > 0;) {
      corners.push_back(corners[corner]);
      corners.back()[i] = cast(x.dtype(), cast(DType::F64, x) + *slack);
      corners[corner][i] = cast(x.dtype(), cast(DType::F64, x) - *slack);
    }
  }
  Slack most;
  for (const std::vector<Expr>& corner : corners) {
    const Expr distance = distanceBetween(part.withOperands(corner), part);
    most = most ? max(*most, distance) : distance;
  }
  return orZero(most);
}

/// Where the corners say too little, because a pole, a jump or a peak lies between them.
Slack movementWithin(const Expr& part, std::span<const Slack> slacks) {
  using enum ScalarOp;
  const std::vector<Expr>& x = part.operands();
  const auto mayBeZero = [&](size_t i) { return sizeOfValue(x[i]) < orZero(slacks[i]); };
  const Expr first = orZero(slacks[0]);
  switch (part.op()) {
    case Div: return select(mayBeZero(1), Scalar::highest(DType::F64), 0);
    case Pow: return select(mayBeZero(0) & (x[1] < 0), Scalar::highest(DType::F64), 0);
    case Rem: return select(sizeOfValue(x[1]) < first * 4, sizeOfValue(x[1]) * 2, 0);
    case Tan: return select(first > 1, Scalar::highest(DType::F64), 0);
    case Sin:
    case Cos: return select(first > 1, Scalar::ofReal(DType::F64, 2), 0);
    default: return std::nullopt;
  }
}

/// What the operands' slack does to a bool: 1 if it could be the other value.
Expr doubtOf(const Expr& part, std::span<const Slack> slacks) {
  const std::vector<Expr>& x = part.operands();
  Slack total;
  for (const Slack& slack : slacks) total = totalOf(total, slack);
  if (!isFloat(x[0].dtype())) return min(orZero(total), 1);
  const Expr gap = isComparison(part.op()) ? distanceBetween(x[0], x[1]) : sizeOfValue(x[0]);
  return cast(DType::F64, (orZero(total) > 0) & (gap <= orZero(total)));
}

/// What the operands' slack does to a float, before that is rounded.
Expr movementOf(const Expr& part, std::span<const Slack> slacks) {
  using enum ScalarOp;
  const std::vector<Expr>& x = part.operands();
  if (x[0].dtype() == DType::Bool && part.op() == Cast) return orZero(slacks[0]);
  switch (part.op()) {
    case Neg:
    case Abs: return orZero(slacks[0]);
    case Add:
    case Sub: return totalOf(slacks[0], slacks[1]);
    case Min:
    case Max: {
      const Expr gap = cast(DType::F64, x[0]) - cast(DType::F64, x[1]);
      const Expr chosen = select(part.op() == Max ? gap > 0 : gap < 0, orZero(slacks[0]), orZero(slacks[1]));
      return select(abs(gap) > totalOf(slacks[0], slacks[1]), chosen, max(orZero(slacks[0]), orZero(slacks[1])));
    }
    case Mul: {
      Slack sum;
      if (slacks[0]) sum = orZero(slacks[0]) * totalOf(sizeOfValue(x[1]), slacks[1]);
      if (slacks[1]) sum = totalOf(sum, orZero(slacks[1]) * sizeOfValue(x[0]));
      // Infinity times 0: an infinite value keeps its meaning, and infinite slack its own.
      const Expr carried = totalOf(slacks[0], slacks[1]);
      return select(orZero(sum) < unbounded, orZero(sum), select(carried < unbounded, 0, carried));
    }
    case Select: {
      const Expr chosen = select(x[0], orZero(slacks[1]), orZero(slacks[2]));
      if (!slacks[0]) return chosen;
      return select(orZero(slacks[0]) > 0, distanceBetween(x[1], x[2]) + totalOf(slacks[1], slacks[2]), chosen);
    }
    default: break;
  }
  const Expr movement = totalOf(movementAtCorners(part, slacks), movementWithin(part, slacks));
  const Expr carried = totalOf(slacks[0], slacks.size() > 1 ? slacks[1] : std::nullopt);
  return select(carried < unbounded, movement, unbounded);
}

Slack slackOfPart(const Expr& part, std::span<const Slack> slacks, double tolerance) {
  using enum ScalarOp;
  if (isInteger(part.dtype()) || part.op() == Bitcast) return std::nullopt;
  const bool carries = std::ranges::any_of(slacks, &Slack::has_value);
  if (part.dtype() == DType::Bool) return carries ? Slack(doubtOf(part, slacks)) : std::nullopt;

  const Slack movement = carries ? Slack(movementOf(part, slacks)) : std::nullopt;
  const bool approximates = part.op() >= Exp;
  const bool rounds = part.op() == Add || part.op() == Sub || part.op() == Mul || part.op() == Div;
  if (!approximates && !(rounds && carries)) return movement;
  const Expr size = sizeOfValue(part);
  const double least = part.dtype() == DType::F16 ? 0x1p-24 : std::numeric_limits<float>::min();
  const Expr own = select(size < unbounded, size * shareOfOneOperation(part.dtype(), tolerance) + least, 0);
  return approximates ? totalOf(movement, own) : select(orZero(movement) > 0, orZero(movement) + own, 0);
}

}  // namespace

double shareOfOneOperation(DType dtype, double tolerance) {
  return std::max(tolerance / 16, dtype == DType::F16 ? 0x1p-10 : 0);
}

Expr distanceBetween(const Expr& bound, const Expr& value) {
  const Expr a = cast(DType::F64, bound);
  const Expr b = cast(DType::F64, value);
  const Expr gap = abs(a - b);
  return select(equal(gap, gap), gap, select(equal(a, b) | ~(equal(a, a) | equal(b, b)), 0, unbounded));
}

Slack slackOf(const Expr& expr, std::span<const Slack> arguments, double tolerance) {
  std::unordered_map<const void*, Slack> known;
  for (const Expr& part : partsOf(expr)) {
    std::vector<Slack> operands;
    for (const Expr& operand : part.operands()) operands.push_back(known.at(operand.identity()));
    known[part.identity()] =
        part.op() == ScalarOp::Argument ? arguments[part.argumentIndex()] : slackOfPart(part, operands, tolerance);
  }
  return known.at(expr.identity());
}

}  // namespace ingot
