#include "import/fixed_point/translation.h"

#include <algorithm>

namespace ingot::fixed_point {
namespace {

using enum ScalarOp;

bool isLiteral(const Expr& x) { return x.op() == Literal; }
bool same(const Expr& a, const Expr& b) { return a.identity() == b.identity(); }

bool usesFloats(const Expr& x) {
  return std::ranges::any_of(partsOf(x), [](const Expr& part) { return isFloat(part.dtype()); });
}

bool isBeyondArithmetic(const Expr& part) {
  return part.op() >= Floor || part.op() == Rem || (part.op() == Div && !isLiteral(part.operands()[1]));
}

Expr replaced(const Expr& root, const Expr& part, const Expr& replacement) {
  return transform(root, [&](const Expr& x) { return same(x, part) ? replacement : x; });
}

/// Where `x` has that value, if the rest does not matter there.
std::optional<double> valueAt(const Expr& branch, const Expr& x, const Expr& value) {
  const Expr result = replaced(branch, x, value);
  if (isLiteral(result)) return result.literal().real();
  const auto isZero = [](const Expr& factor) { return isLiteral(factor) && factor.literal().real() == 0; };
  return result.op() == Mul && std::ranges::any_of(result.operands(), isZero) ? std::optional(0.0) : std::nullopt;
}

/// An error could tip a comparison. That does no harm where both sides meet, as in a leaky ReLU, and then
/// select(x < t, f(x), g(x)) is f(min(x, t)) + g(max(x, t)) - f(t).
Expr withoutComparison(const Expr& part) {
  if (part.op() != Select || !isFloat(part.dtype())) return part;
  const Expr& condition = part.operands()[0];
  if (condition.op() != Less && condition.op() != LessOrEqual) return part;
  const int side = isLiteral(condition.operands()[0]) ? 1 : 0;
  const Expr& x = condition.operands()[side];
  const Expr& threshold = condition.operands()[1 - side];
  if (!isLiteral(threshold) || !isFloat(x.dtype())) return part;
  const Expr& below = part.operands()[1 + side];
  const Expr& above = part.operands()[2 - side];
  const std::optional<double> meeting = valueAt(below, x, threshold);
  if (!meeting || !std::isfinite(*meeting) || meeting != valueAt(above, x, threshold)) return part;
  return replaced(below, x, min(x, threshold)) + replaced(above, x, max(x, threshold)) - *meeting;
}

UnaryFunction functionOf(const Expr& part, const Expr& key) {
  return {replaced(part, key, Expr::argument(0, key.dtype())), key.dtype()};
}

}  // namespace

Translation::Translation(const Trace& trace, std::span<const ValueRange> ranges, Arithmetic& arithmetic)
    : formula_(transform(trace.expr, withoutComparison)),
      leaves_(trace.leaves),
      ranges_(ranges),
      arithmetic_(arithmetic) {
  for (const Expr& part : partsOf(formula_)) {
    keys_.emplace(part.identity(), keyOf(part));
    for (const Expr& operand : part.operands()) ++uses_[operand.identity()];
  }
}

Translation::Key Translation::keyOf(const Expr& part) const {
  std::optional<Key> key;
  for (const Expr& operand : part.operands()) {
    if (isLiteral(operand)) continue;
    const Key& own = keys_.at(operand.identity());
    if (!isFloat(own.part.dtype()) || (key && !same(key->part, own.part))) return {part};
    key = {own.part, own.needsTable || (key && key->needsTable) || isBeyondArithmetic(part)};
  }
  return key.value_or(Key{part});
}

Rounded Translation::quantize(const Reals& zero, const QuantizedRange& range, double goal) {
  const auto [key, needsTable] = keys_.at(formula_.identity());
  UnaryFunction function = functionOf(formula_, key);
  function.limits = {static_cast<double>(range.low) - zero.range().high,
                     static_cast<double>(range.high) - zero.range().low};
  if (needsTable && zero.isUniform()) {
    if (const auto result = quantizeEachValue(function, key, zero.range().low, range)) return *result;
    if (const auto result = quantizeByTable(function, key, zero.range().low, range, goal)) return *result;
  }

  // A sum could be far larger than the values that tell, and the errors of a product grow with its factors.
  double plateauError = 0;
  if (const Number x = uses_[key.identity()] > 1 ? compute(key) : Number::unknown(); x.isKnown()) {
    plateauError = goal / 16;
    const ValueRange varying = function.varyingPart({x.range().low - x.error, x.range().high + x.error}, plateauError);
    numbers_.emplace(key.identity(), arithmetic_.fixed(x.atLeast(varying.low).atMost(varying.high)));
  }
  Rounded result = roundToStored(arithmetic_, numberOf(formula_), zero, range);
  result.error += plateauError;
  return result;
}

std::optional<Rounded> Translation::quantizeEachValue(UnaryFunction function, const Expr& key, double zero,
                                                      const QuantizedRange& range) const {
  constexpr int mostEntries = 256;
  if (key.op() != Cast || usesFloats(key.operands()[0])) return std::nullopt;
  const Expr& integer = key.operands()[0];
  const ValueRange domain = rangeOf(integer, ranges_);
  if (domain.low < INT32_MIN || domain.high > INT32_MAX) return std::nullopt;
  function.expr = roundEven(function.expr);
  const ValueRange varying = function.varyingPart(domain, 0);
  const double first = std::floor(varying.low);
  const double last = std::ceil(varying.high);
  if (last - first >= mostEntries) return std::nullopt;

  const std::vector<double> steps = function.atEach({first, last});
  if (!std::ranges::all_of(steps, [](double step) { return std::isfinite(step); })) return std::nullopt;
  const Tensor table = Tensor::generate({range.dtype, {std::ssize(steps)}}, [&](int64_t i) {
    return Scalar::ofReal(range.dtype, std::clamp(steps[i], function.limits.low, function.limits.high) + zero);
  });
  return Rounded{lookup(table, clamp(cast(DType::I32, integer), first, last) - first)};
}

std::optional<Rounded> Translation::quantizeByTable(const UnaryFunction& function, const Expr& key, double zero,
                                                    const QuantizedRange& range, double goal) {
  const Fixed y = interpolate(arithmetic_, function, compute(key), goal * 0.45, zero + 0.5);
  if (y.error > std::max(goal, 1.0) || y.step > 1) return std::nullopt;
  const Expr whole = y.whole.value >> std::min(-std::ilogb(y.step), 31);
  return Rounded{cast(range.dtype, clamp(whole, range.low, range.high)), y.error};
}

Number Translation::numberOf(const Expr& part) {
  if (const auto known = numbers_.find(part.identity()); known != numbers_.end()) return known->second;
  Number x = compute(part);
  const bool isCheap = x.terms.empty() || (x.terms.size() == 1 && x.terms[0].scale.isUniform() && !x.isClamped());
  if (uses_[part.identity()] > 1 && !isCheap) x = arithmetic_.fixed(x);
  numbers_.emplace(part.identity(), x);
  return x;
}

Number Translation::compute(const Expr& part) {
  if (isLiteral(part)) return Number::constant(part.literal().real());
  if (part.op() == Argument) return Number::constant(Reals(*leaves_[part.argumentIndex()].constant()));
  if (const auto& [key, needsTable] = keys_.at(part.identity()); needsTable) {
    if (Number result = ofTable(part, key); result.isKnown()) return result;
  }
  return ofArithmetic(part);
}

Number Translation::ofInteger(const Expr& x) {
  const ValueRange range = rangeOf(x, ranges_);
  if (usesFloats(x) || range.magnitude() > 0x1p53) return Number::unknown();
  // A zero point joins the other constants, unless something wraps.
  if ((x.op() == Add || x.op() == Sub) && isLiteral(x.operands()[1]) && range != ValueRange::all(x.dtype()))
    return ofInteger(x.operands()[0]).plus(x.operands()[1].literal().real() * (x.op() == Add ? 1 : -1));
  if (range.low >= INT32_MIN && range.high <= INT32_MAX) return Fixed{{cast(DType::I32, x), range}};
  const int places = bitsFor(range.magnitude()) - 30;
  const double step = std::ldexp(1, places);
  return Fixed{
      {cast(DType::I32, x >> places), {std::floor(range.low / step), std::floor(range.high / step)}}, step, step};
}

Number Translation::ofTable(const Expr& part, const Expr& key) {
  constexpr int mostEntries = 512;
  const UnaryFunction function = functionOf(part, key);
  const Number x = compute(key);
  if (!x.isKnown()) return x;
  if (key.op() == Cast && !isFloat(key.operands()[0].dtype()) && x.range().high - x.range().low < mostEntries)
    return tabulated(function, arithmetic_.inSteps(x, 1).whole, arithmetic_.precision());
  return interpolate(arithmetic_, function, x,
                     std::ldexp(function.magnitudeOn(x.range()), 2 - arithmetic_.precision()));
}

Number Translation::ofArithmetic(const Expr& part) {
  const std::vector<Expr>& x = part.operands();
  switch (part.op()) {
    case Cast: return isFloat(x[0].dtype()) ? numberOf(x[0]) : ofInteger(x[0]);
    case Select: return ofSelect(part);
    case Lookup:
      return usesFloats(x[0]) ? Number::unknown() : entryOf(Reals(part.table()), x[0], arithmetic_.precision());
    case Neg: return numberOf(x[0]).times(-1);
    case Abs: return arithmetic_.absolute(numberOf(x[0]));
    case Add:
    case Sub:
    case Mul:
    case Div:
    case Min:
    case Max: break;
    default: return Number::unknown();
  }
  Number a = numberOf(x[0]);
  if (!a.isKnown() && !a.isConstant()) return a;
  if (part.op() == Div && !isLiteral(x[1]) && x[1].op() != Argument) {
    const Expr key = keys_.at(x[1].identity()).part;
    if (!numberOf(key).isConstant()) return arithmetic_.product(a, ofTable(1 / x[1], key));
  }
  Number b = numberOf(x[1]);
  switch (part.op()) {
    case Add: return arithmetic_.sum(a, b);
    case Sub: return arithmetic_.sum(a, b.times(-1));
    case Mul: return arithmetic_.product(a, b);
    case Div: return b.isConstant() ? a.times(1 / b.offset) : Number::unknown();
    default: break;
  }
  if (a.isConstant()) std::swap(a, b);
  if (b.isConstant()) return part.op() == Min ? a.atMost(b.offset) : a.atLeast(b.offset);
  return arithmetic_.choice(a, b, [&](const Expr& y, const Expr& z) { return Expr::apply(part.op(), {y, z}); });
}

Number Translation::ofSelect(const Expr& part) {
  const std::vector<Expr>& x = part.operands();
  if (usesFloats(x[0])) return Number::unknown();
  const Number ifTrue = numberOf(x[1]);
  return arithmetic_.choice(ifTrue, numberOf(x[2]), [&](const Expr& a, const Expr& b) { return select(x[0], a, b); });
}

}  // namespace ingot::fixed_point
