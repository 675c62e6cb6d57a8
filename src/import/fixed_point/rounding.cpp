#include "import/fixed_point/rounding.h"

#include <algorithm>
#include <optional>

namespace ingot::fixed_point {
namespace {

// Each of these gives round(x) + zero for a number without limits.

/// Where all the scales are short binary fractions, as in a mean of four, ties are common. They go to the even side.
std::optional<Rounded> roundExactly(Arithmetic& arithmetic, const Number& x, const Reals& zero) {
  for (int places = 0; places <= 16 && std::ldexp(x.reach(), places) <= 0x1p30; ++places) {
    const double step = std::ldexp(1, -places);
    double miss = missOf(x.offset / step);
    for (const Term& term : x.terms) miss += missOf(term.scale / step) * term.whole.range.magnitude();
    if (miss > 0x1p-10) continue;
    const Fixed total = arithmetic.inSteps(x, step);
    Expr t = total.whole.value;
    if (places > 0) t = (t + ((t >> places) & 1) + ((1 << (places - 1)) - 1)) >> places;
    return Rounded{t + arithmetic.word(zero), total.error};
  }
  return std::nullopt;
}

/// One long multiplication, as a product's kernel expects. All channels share the shift, which saves storing it.
std::optional<Rounded> roundByRescale(Arithmetic& arithmetic, const Number& x, const Reals& zero) {
  if (x.terms.size() != 1 || x.reach() > 0x1p30) return std::nullopt;
  const Number biased = arithmetic.withBias(x);
  if (biased.error - x.error > 1.0 / 64) return std::nullopt;
  const auto& [whole, scale] = biased.terms[0];
  const double size = whole.range.magnitude();
  const int shift = std::max(toFixedPoint(scale.magnitude()).shift, -31);
  // With a shift of two places or more, only the upper word of the product matters.
  const int raised = std::clamp(shift + 2, 0, 31 - bitsFor(size));
  const Expr value =
      rescaleOnce(whole.value << raised, arithmetic.word(scale * std::ldexp(1, 31 - shift)), shift - raised);
  return Rounded{value + arithmetic.word(zero), biased.error + std::ldexp(size, shift - 32)};
}

Rounded roundByShift(Arithmetic& arithmetic, const Number& x, const Reals& zero, double reach) {
  const Number raised = x.plus(zero + 0.5);
  const int places = std::ilogb(reach) - bitsFor(raised.reach());
  if (places < 1) return {Scalar::ofInteger(DType::I32, 0), INFINITY};
  const Fixed total = arithmetic.inSteps(raised, std::ldexp(1, -places));
  return {total.whole.value >> places, total.error};
}

Rounded roundUnlimited(Arithmetic& arithmetic, const Number& x, const Reals& zero) {
  if (const std::optional<Rounded> exact = roundExactly(arithmetic, x, zero)) return *exact;
  // Bytes leave enough room for plain multiplications.
  if (std::ranges::all_of(x.terms, [](const Term& term) { return term.whole.range.magnitude() <= 0x1p9; }))
    return roundByShift(arithmetic, x, zero, 0x1p30);
  const std::optional<Rounded> rescaled = roundByRescale(arithmetic, x, zero);
  return rescaled ? *rescaled : roundByShift(arithmetic, x, zero, usualReach);
}

}  // namespace

Rounded roundToStored(Arithmetic& arithmetic, const Number& steps, const Reals& zero, const QuantizedRange& range) {
  const auto stored = [&](const Reals& limit) {
    return lesser(greater(limit.rounded() + zero, static_cast<double>(range.low)), static_cast<double>(range.high));
  };
  const Reals low = stored(steps.low);
  const Reals high = stored(steps.high);
  if (!steps.isKnown() || !std::isfinite(low.magnitude() + high.magnitude()))
    return {Scalar::ofInteger(range.dtype, 0), INFINITY};
  const Rounded whole = roundUnlimited(arithmetic, {steps.terms, steps.offset, steps.error}, zero);
  return {cast(range.dtype, clamp(whole.stored, arithmetic.word(low), arithmetic.word(high))), whole.error};
}

}  // namespace ingot::fixed_point
