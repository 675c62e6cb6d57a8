#include "import/fixed_point/arithmetic.h"

#include <algorithm>

namespace ingot::fixed_point {
namespace {

constexpr int mostPlainPrecision = 14;

/// With that many bits of magnitude.
Fixed resized(const Fixed& x, int bits) {
  const int places = bits - bitsFor(x.whole.range.magnitude());
  if (places == 0) return x;
  const auto moved = [&](double end) { return std::floor(std::ldexp(end, places)); };
  const double step = std::ldexp(x.step, -places);
  return {{places > 0 ? x.whole.value << places : x.whole.value >> -places,
           {moved(x.whole.range.low), moved(x.whole.range.high)}},
          step,
          places > 0 ? x.error : x.error + step};
}

ValueRange rangeOfProduct(ValueRange a, ValueRange b) {
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

}  // namespace

Expr Arithmetic::word(const Reals& values) {
  const Tensor words = values.rounded().toTensor(DType::I32);
  if (const std::optional<Scalar> uniform = words.uniformValue()) return *uniform;
  operands_.push_back(builder_.constant(words));
  return Expr::argument(static_cast<int>(operands_.size()) - 1, DType::I32);
}

std::pair<Expr, double> Arithmetic::multiple(const Whole& x, const Reals& ratio, double allowance) {
  const double size = x.range.magnitude();
  if (const double miss = missOf(ratio) * size; miss <= allowance) return {x.value * word(ratio), miss};
  int places = 0;
  const double digits = std::frexp(ratio.magnitude(), &places);
  if (ratio.isUniform() && ratio.range().low > 0 && digits == 0.5) return {x.value >> std::min(1 - places, 31), 1};
  places = std::max(places, 0);
  return {rescaleTwice(x.value, word(ratio * std::ldexp(1, 31 - places)), places), 0.5 + std::ldexp(size, places - 31)};
}

Fixed Arithmetic::inSteps(const Number& x, double step) {
  if (!x.isKnown() || !std::isnormal(step)) return Fixed::unknown();
  // A plain multiplication is used for a term if it misses by no more than this.
  const double allowance =
      std::ldexp(x.range().magnitude() / step, precision_ <= mostPlainPrecision ? -precision_ : -20);
  const Reals offset = x.offset / step;
  std::optional<Expr> total;
  double miss = missOf(offset);
  for (const Term& term : x.terms) {
    const auto [part, partMiss] = multiple(term.whole, term.scale / step, allowance);
    total = total ? *total + part : part;
    miss += partMiss;
  }
  Expr value = total ? *total + word(offset) : word(offset);

  // The margin covers the roundings of these bounds themselves.
  const ValueRange reals = x.unclampedRange();
  const double margin = miss + 0x1p-16;
  ValueRange range{std::ceil(reals.low / step - margin), std::floor(reals.high / step + margin)};
  const auto limit = [&](const Reals& real) { return lesser(greater(real / step, range.low), range.high); };
  const Reals low = limit(x.low);
  const Reals high = limit(x.high);
  if (!std::isfinite(low.magnitude() + high.magnitude())) return Fixed::unknown();
  if (low.range().high > range.low) value = max(value, word(low));
  if (high.range().low < range.high) value = min(value, word(high));
  range = {low.rounded().range().low, high.rounded().range().high};
  return {{value, range}, step, x.error + std::max({miss, missOf(low), missOf(high)}) * step};
}

Fixed Arithmetic::fixed(const Number& x) {
  if (!x.isKnown()) return Fixed::unknown();
  if (x.reach() == 0) return inSteps(x, 1);
  if (x.terms.size() != 1 || !x.terms[0].scale.isUniform() || x.terms[0].scale.magnitude() == 0)
    return inSteps(x, x.reach() / usualReach);
  // Only shifts are needed, and none if the constants are whole steps already, or near enough.
  const double own = x.terms[0].scale.magnitude();
  const double miss = std::max({missOf(x.offset / own), missOf(x.low / own), missOf(x.high / own)});
  const bool suits = miss * own <= std::ldexp(x.range().magnitude(), -precision_ - 2) && x.reach() / own <= 0x1p30;
  return inSteps(x, suits ? own : std::ldexp(own, bitsFor(x.reach() / own) - std::ilogb(usualReach)));
}

Number Arithmetic::withBias(const Number& x) {
  const auto& [whole, scale] = x.terms.at(0);
  const Reals bias = x.offset.with(scale, [](double a, double b) { return b == 0 ? 0 : a / b; }).rounded();
  const ValueRange range{whole.range.low + bias.range().low, whole.range.high + bias.range().high};
  if (!(range.magnitude() <= INT32_MAX)) return Number::unknown();
  return {
      {{{whole.value + word(bias), range}, scale}}, 0, x.error + (x.offset - bias * scale).magnitude(), x.low, x.high};
}

Number Arithmetic::sumWithConstant(const Number& x, const Reals& addend) {
  const Number sum = x.plus(addend);
  if (x.terms.size() != 1 || addend.isUniform()) return sum;
  // A bias that was whole steps of a product, before it became a float32, costs the product's kernel nothing.
  const Number biased = withBias(sum);
  return biased.error - x.error <= addend.magnitude() * 0x1p-22 ? biased : sum;
}

Number Arithmetic::sum(const Number& a, const Number& b) {
  if (b.isConstant()) return sumWithConstant(a, b.offset);
  if (a.isConstant()) return sumWithConstant(b, a.offset);
  Number total;
  for (const Number& x : {a.isClamped() ? Number(fixed(a)) : a, b.isClamped() ? Number(fixed(b)) : b}) {
    total.terms.insert(total.terms.end(), x.terms.begin(), x.terms.end());
    total.offset = total.offset + x.offset;
    total.error += x.error;
  }
  return total;
}

Number Arithmetic::product(const Number& a, const Number& b) {
  if (b.isConstant()) {
    // Factors of both signs would give each channel limits of its own.
    const ValueRange factors = b.offset.range();
    return (a.isClamped() && factors.low < 0 && factors.high > 0 ? Number(fixed(a)) : a).times(b.offset);
  }
  if (a.isConstant()) return product(b, a);
  // Scales that vary by channel are applied afterwards, with whatever follows.
  for (const auto& [factor, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    if (factor->terms.size() != 1 || factor->terms[0].scale.isUniform() || factor->isClamped()) continue;
    const Number whole = withBias(*factor);
    if (whole.isKnown() && whole.error <= factor->reach() * 0x1p-40)
      return product(Fixed{whole.terms[0].whole}, *other).times(whole.terms[0].scale);
  }
  Fixed x = fixed(a);
  Fixed y = fixed(b);
  if (!std::isfinite(x.error + y.error)) return Number::unknown();
  const auto bits = [](const Fixed& z) { return bitsFor(z.whole.range.magnitude()); };
  const bool fits = rangeOfProduct(x.whole.range, y.whole.range).magnitude() <= INT32_MAX;
  const bool isPlain = fits || precision_ <= mostPlainPrecision;
  if (!fits && isPlain) {
    x = resized(x, std::min(bits(x), std::max(15, 30 - bits(y))));
    y = resized(y, std::min(bits(y), 30 - bits(x)));
  } else if (!fits) {
    for (Fixed* z : {&x, &y}) *z = resized(*z, bits(*z) < 27 ? 28 : std::min(bits(*z), 30));
    // Kernels are quicker with a multiplier that is not negative.
    if (y.whole.range.low < 0) std::swap(x, y);
  }

  const auto size = [](const Fixed& z) { return z.whole.range.magnitude() * z.step; };
  const double error = size(x) * y.error + size(y) * x.error + x.error * y.error;
  const ValueRange range = rangeOfProduct(x.whole.range, y.whole.range);
  if (isPlain) return Fixed{{x.whole.value * y.whole.value, range}, x.step * y.step, error};
  const double step = x.step * y.step * 0x1p31;
  return Fixed{{rescaleTwice(x.whole.value, y.whole.value, 0),
                {std::floor(range.low * 0x1p-31), std::ceil(range.high * 0x1p-31)}},
               step,
               error + step / 2};
}

Number Arithmetic::choice(const Number& a, const Number& b, const std::function<Expr(Expr, Expr)>& choose) {
  const double step = std::max(a.reach(), b.reach()) / usualReach;
  const Fixed x = inSteps(a, step);
  const Fixed y = inSteps(b, step);
  return Fixed{
      {choose(x.whole.value, y.whole.value), x.whole.range.joined(y.whole.range)}, step, std::max(x.error, y.error)};
}

Number Arithmetic::absolute(const Number& x) {
  const Fixed y = fixed(x);
  return Fixed{{abs(y.whole.value), {0, y.whole.range.magnitude()}}, y.step, y.error};
}

}  // namespace ingot::fixed_point
