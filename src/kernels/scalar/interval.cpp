#include "kernels/scalar/interval.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace ingot {
namespace {

constexpr Interval shiftAmounts{0, 31};
constexpr Interval int32s{INT32_MIN, INT32_MAX};

/// For a function that is monotonic in each argument.
template <typename Function>
Interval overCorners(Interval a, Interval b, Function function) {
  const auto [low, high] =
      std::minmax({function(a.low, b.low), function(a.low, b.high), function(a.high, b.low), function(a.high, b.high)});
  return {low, high};
}

Interval joined(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Interval product(Interval a, Interval b) { return overCorners(a, b, std::multiplies()); }

/// Rounding in either direction is covered.
Interval rescaled(Interval x, Interval multiplier, int64_t shift) {
  const Interval exact = product(x, multiplier);
  return {(exact.low >> (31 - shift)) - 1, (exact.high >> (31 - shift)) + 2};
}

/// The result's bounds if nothing wraps.
std::optional<Interval> unwrapped(ScalarOp op, std::span<const Interval> operands) {
  if (!std::ranges::all_of(operands, [](Interval x) { return x.within(int32s); })) return std::nullopt;
  const Interval a = operands.front();
  const Interval b = operands.size() > 1 ? operands[1] : a;
  switch (op) {
    case ScalarOp::Cast: return a;
    case ScalarOp::Neg: return Interval{-a.high, -a.low};
    case ScalarOp::Abs: return Interval{0, a.magnitude()};
    case ScalarOp::Add: return overCorners(a, b, std::plus());
    case ScalarOp::Sub: return overCorners(a, b, std::minus());
    case ScalarOp::Mul: return product(a, b);
    case ScalarOp::Min: return Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
    case ScalarOp::Max: return Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
    case ScalarOp::MulHigh: return rescaled(a, b, 0);
    case ScalarOp::And:
      if (b.low < 0) return std::nullopt;
      return Interval{0, b.high};
    case ScalarOp::ShiftLeft:
      if (!b.within(shiftAmounts)) return std::nullopt;
      return overCorners(a, b, [](int64_t x, int64_t amount) { return x << amount; });
    case ScalarOp::ShiftRight:
      if (!b.within(shiftAmounts)) return std::nullopt;
      return overCorners(a, b, [](int64_t x, int64_t amount) { return x >> amount; });
    case ScalarOp::RescaleTwice:
    case ScalarOp::RescaleOnce: {
      const Interval shift = operands[2];
      if (!shift.within({-31, 30}) || a.magnitude() << std::max<int64_t>(shift.high, 0) > INT32_MAX)
        return std::nullopt;
      return joined(rescaled(a, b, shift.low), rescaled(a, b, shift.high));
    }
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Interval> boundsOf(DType dtype) {
  if (!isInteger(dtype) || sizeOf(dtype) > 4) return std::nullopt;
  return Interval{Scalar::lowest(dtype).integer(), Scalar::highest(dtype).integer()};
}

std::optional<Interval> boundsOf(const Tensor& tensor) {
  if (!boundsOf(tensor.dtype()) || tensor.elements() == 0) return boundsOf(tensor.dtype());
  if (const std::optional<Seal>& seal = tensor.seal())
    return seal->bounds ? Interval{seal->bounds->first, seal->bounds->second} : boundsOf(tensor.dtype());
  const auto [low, high] = std::ranges::minmax(tensor.integers());
  return Interval{low, high};
}

std::optional<Interval> boundsOf(const Expr& expr, std::span<const std::optional<Interval>> arguments) {
  std::unordered_map<const void*, std::optional<Interval>> known;
  const auto derive = [&](const Expr& part) -> std::optional<Interval> {
    if (part.op() == ScalarOp::Argument) return arguments[part.argumentIndex()];
    if (part.op() == ScalarOp::Literal) return Interval{part.literal().integer(), part.literal().integer()};
    if (part.op() == ScalarOp::Lookup) return boundsOf(part.table());
    std::vector<Interval> operands;
    for (const Expr& operand : part.operands()) {
      if (!known[operand.identity()]) return std::nullopt;
      operands.push_back(*known[operand.identity()]);
    }
    return unwrapped(part.op(), operands);
  };
  for (const Expr& part : partsOf(expr)) {
    const std::optional<Interval> limits = boundsOf(part.dtype());
    const std::optional<Interval> derived = limits ? derive(part) : std::nullopt;
    known[part.identity()] = derived && derived->within(*limits) ? derived : limits;
  }
  return known[expr.identity()];
}

}  // namespace ingot
