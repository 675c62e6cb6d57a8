#include "graph/slack_formulas.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <unordered_map>
#include <vector>

#include "graph/scalar_op_table.h"

namespace ingot {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

/// By a number for each rounding that a part depends on: what the part is if that alone goes down, and if it goes up.
using Tippings = std::map<int, std::array<Expr, 2>>;

struct PartSlack {
  Slack slack;
  /// Empty for a float or a bool that anything else can move.
  Tippings tippings;
};

bool isApproximated(ScalarOp op) { return op >= ScalarOp::Exp; }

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
  const bool approximates = isApproximated(part.op());
  const bool rounds = part.op() == Add || part.op() == Sub || part.op() == Mul || part.op() == Div;
  if (!approximates && !(rounds && carries)) return movement;
  const Expr size = sizeOfValue(part);
  const double least = part.dtype() == DType::F16 ? 0x1p-24 : std::numeric_limits<float>::min();
  const Expr own = select(size < unbounded, size * shareOfOneOperation(part.dtype(), tolerance) + least, 0);
  return approximates ? totalOf(movement, own) : select(orZero(movement) > 0, orZero(movement) + own, 0);
}

/// `x` at the low and at the high end of its slack.
std::array<Expr, 2> endsOfSlack(const Expr& x, const Expr& slack) {
  const auto end = [&](const Expr& step) {
    const Expr moved = select(slack < unbounded, cast(DType::F64, x) + step, step);
    return select(slack > 0, cast(x.dtype(), moved), x);
  };
  return {end(-slack), end(slack)};
}

bool roundsToWhole(const Expr& part) {
  using enum ScalarOp;
  if (part.op() == Cast) return isInteger(part.dtype()) && isFloat(part.operands()[0].dtype());
  return part.op() == Floor || part.op() == Ceil || part.op() == RoundEven;
}

/// `number` is the part's own, in case it is a rounding.
Tippings tippingsOf(const Expr& part, int number, std::span<const PartSlack> operands) {
  const bool drifts = std::ranges::any_of(operands, [](const PartSlack& x) { return x.slack && x.tippings.empty(); });
  if (drifts && roundsToWhole(part)) {
    const auto [low, high] = endsOfSlack(part.operands()[0], orZero(operands[0].slack));
    return {{number, {part.withOperands({low}), part.withOperands({high})}}};
  }
  if (!isInteger(part.dtype()) && (drifts || isApproximated(part.op()))) return {};

  const auto tipped = [&](int rounding, size_t side) {
    std::vector<Expr> x = part.operands();
    for (size_t i = 0; i < x.size(); ++i) {
      if (operands[i].tippings.contains(rounding)) x[i] = operands[i].tippings.at(rounding)[side];
    }
    return part.withOperands(std::move(x));
  };
  Tippings tippings;
  for (const PartSlack& operand : operands) {
    for (const auto& [rounding, ends] : operand.tippings)
      tippings.emplace(rounding, std::array{tipped(rounding, 0), tipped(rounding, 1)});
  }
  return tippings;
}

PartSlack ofOperandSlacks(const Expr& part, int number, std::span<const PartSlack> operands, double tolerance) {
  PartSlack result{.tippings = tippingsOf(part, number, operands)};
  if (isFloat(part.dtype()) || result.tippings.empty()) {
    std::vector<Slack> slacks;
    for (const PartSlack& operand : operands) slacks.push_back(operand.slack);
    result.slack = slackOfPart(part, slacks, tolerance);
    return result;
  }
  for (const auto& [rounding, ends] : result.tippings)
    result.slack = totalOf(result.slack, max(distanceBetween(ends[0], part), distanceBetween(ends[1], part)));
  return result;
}

/// An integer with slack stands for the rounding that made it, which is numbered as the argument is.
PartSlack ofArgumentSlack(const Expr& argument, const Slack& slack) {
  if (!slack || !isInteger(argument.dtype())) return {slack};
  return {slack, {{argument.argumentIndex(), endsOfSlack(argument, *slack)}}};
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
  std::unordered_map<const void*, PartSlack> known;
  for (const Expr& part : partsOf(expr)) {
    std::vector<PartSlack> operands;
    for (const Expr& operand : part.operands()) operands.push_back(known.at(operand.identity()));
    const auto number = static_cast<int>(arguments.size() + known.size());
    known[part.identity()] = part.op() == ScalarOp::Argument ? ofArgumentSlack(part, arguments[part.argumentIndex()])
                                                             : ofOperandSlacks(part, number, operands, tolerance);
  }
  return known.at(expr.identity()).slack;
}

}  // namespace ingot
