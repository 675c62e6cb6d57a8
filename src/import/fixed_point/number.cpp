#include "import/fixed_point/number.h"

#include <algorithm>

namespace ingot::fixed_point {
namespace {

/// A constant has no limits.
Number settled(Number x) { return x.isConstant() ? Number::constant(lesser(greater(x.offset, x.low), x.high)) : x; }

}  // namespace

double Number::reach() const {
  double sum = offset.magnitude();
  for (const Term& term : terms) sum += term.whole.range.magnitude() * term.scale.magnitude();
  return sum;
}

ValueRange Number::unclampedRange() const {
  ValueRange sum = offset.range();
  for (const Term& term : terms) {
    const ValueRange ends =
        (term.scale * term.whole.range.low).range().joined((term.scale * term.whole.range.high).range());
    sum = {sum.low + ends.low, sum.high + ends.high};
  }
  return sum;
}

ValueRange Number::range() const {
  const ValueRange sum = unclampedRange();
  return {lesser(greater(sum.low, low), high).range().low, lesser(greater(sum.high, low), high).range().high};
}

bool Number::isClamped() const {
  const ValueRange sum = unclampedRange();
  return low.range().high > sum.low || high.range().low < sum.high;
}

Number Number::times(const Reals& factor) const {
  Number result{terms, offset * factor, error == 0 ? 0 : error * factor.magnitude()};
  for (Term& term : result.terms) term.scale = term.scale * factor;
  if (!isClamped()) return result;
  const auto scaled = [&](const Reals& limit, double ifZero) {
    return limit.with(factor, [&](double x, double y) { return y == 0 ? ifZero : x * y; });
  };
  const Reals fromLow = scaled(low, -INFINITY);
  const Reals fromHigh = scaled(high, INFINITY);
  result.low = lesser(fromLow, fromHigh);
  result.high = greater(fromLow, fromHigh);
  return result;
}

Number Number::plus(const Reals& addend) const { return {terms, offset + addend, error, low + addend, high + addend}; }

Number Number::atLeast(const Reals& limit) const {
  return settled({terms, offset, error, greater(low, limit), greater(high, limit)});
}

Number Number::atMost(const Reals& limit) const {
  return settled({terms, offset, error, lesser(low, limit), lesser(high, limit)});
}

}  // namespace ingot::fixed_point
