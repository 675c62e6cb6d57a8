#include "optimize/passes/fit_sums.h"

#include <algorithm>
#include <cmath>

#include "graph/interpreter.h"
#include "graph/value_range.h"
#include "optimize/formula.h"
#include "optimize/plane_fit.h"

namespace ingot::passes {
namespace {

/// Of a term and of a literal that is added. No int32 sum of a few of them wraps.
constexpr double largestTerm = 0x1p28;

/// A function of one 8-bit value, its key, with the result for each value that the key can have.
struct ByteTerm {
  Expr key;
  int64_t first = 0;
  std::vector<double> values;

  double slope() const { return (values.back() - values.front()) / static_cast<double>(values.size() - 1); }
};

std::optional<ByteTerm> byteTermOf(const Expr& term) {
  const auto varies = [](const Expr& x) { return x.op() != ScalarOp::Literal; };
  Expr key = term;
  while (!isInteger(key.dtype()) || sizeOf(key.dtype()) > 1) {
    if (std::ranges::count_if(key.operands(), varies) != 1) return std::nullopt;
    key = Expr(*std::ranges::find_if(key.operands(), varies));
  }
  const ValueRange range = rangeOf(key, {});
  if (range.isPoint()) return std::nullopt;
  const auto first = static_cast<int64_t>(range.low);
  const Tensor keys = Tensor::generate({key.dtype(), {static_cast<int64_t>(range.high) - first + 1}},
                                       [&](int64_t i) { return Scalar::ofInteger(key.dtype(), first + i); });
  const Expr function = replacePart(term, key, Expr::argument(0, key.dtype()));
  ByteTerm result{key, first, evaluate(function, std::array{keys}).reals()};
  const bool isSmall = std::ranges::all_of(result.values, [](double x) { return std::abs(x) <= largestTerm; });
  return isSmall ? std::optional(std::move(result)) : std::nullopt;
}

/// About what the operation multiplies its first operand by, if the others are literals and the result never falls.
std::optional<double> gainOf(const Expr& part) {
  using enum ScalarOp;
  const std::vector<Expr>& x = part.operands();
  if (x.empty() || !std::all_of(x.begin() + 1, x.end(), [](const Expr& y) { return y.op() == Literal; }))
    return std::nullopt;
  const double literal = x.size() > 1 ? x[1].literal().real() : 0;
  const bool scales = literal > 0 && std::isfinite(literal);
  const auto gainIf = [](bool holds, double gain) { return holds ? std::optional(gain) : std::nullopt; };
  switch (part.op()) {
    case RoundEven:
    case Min:
    case Max: return gainIf(std::abs(literal) <= largestTerm, 1);
    case Add:
    case Sub: return gainIf(std::abs(literal) <= 256, 1);
    case Mul: return gainIf(scales && isFloat(part.dtype()), literal);
    case Div: return gainIf(scales && isFloat(part.dtype()), 1 / literal);
    case RescaleOnce:
    case RescaleTwice: {
      const auto shift = static_cast<int>(x[2].literal().integer());
      return gainIf(scales && shift <= 0 && shift >= -31, std::ldexp(literal, std::min(shift, 0) - 31));
    }
    default: return std::nullopt;
  }
}

/// What takes an int32 or a float32 sum to its 8-bit result. It never falls.
class Requantization {
 public:
  Requantization(const Expr& result, const Expr& sum)
      : dtype_(sum.dtype()),
        function_(cast(DType::I32, replacePart(result.operands()[0], sum, Expr::argument(0, dtype_)))),
        limits_(ValueRange::all(result.dtype())) {}

  /// A float saturates on its way to the result, where an integer would wrap.
  bool wrapsAt(double sum) const { return !isFloat(dtype_) && unclampedAt(sum) != at(sum); }
  int64_t at(double sum) const { return static_cast<int64_t>(std::clamp(unclampedAt(sum), limits_.low, limits_.high)); }

  /// For each result above `low`, up to `high`: the least sum that reaches it.
  std::vector<double> thresholds(int64_t low, int64_t high) const {
    // Bisects all at once, over the positive and negative bit patterns.
    const auto largest = static_cast<int64_t>(Scalar::ofReal(dtype_, 2 * largestTerm).bits());
    std::vector<int64_t> tooLow(high - low, -largest);
    const auto sumsAbove = [&](int64_t distance) {
      return Tensor::generate({dtype_, {high - low}}, [&](int64_t i) {
        const int64_t pattern = std::min(tooLow[i] + distance, largest);
        return Scalar::ofReal(dtype_, std::copysign(Scalar::ofBits(dtype_, std::abs(pattern)).real(), pattern));
      });
    };
    for (int64_t step = int64_t{1} << std::ilogb(2 * largest); step > 0; step /= 2) {
      const std::vector<int64_t> results = evaluate(function_, std::array{sumsAbove(step)}).integers();
      for (int64_t i = 0; i < high - low; ++i) tooLow[i] += results[i] <= low + i ? step : 0;
    }
    return sumsAbove(1).reals();
  }

 private:
  double unclampedAt(double sum) const {
    return evaluate(function_, std::array{Tensor::filled({1}, Scalar::ofReal(dtype_, sum))}).at(0).real();
  }

  DType dtype_;
  Expr function_;
  ValueRange limits_;
};

std::optional<Staircase> staircaseOf(const Expr& result, const Expr& sum, double gain, const ByteTerm& a,
                                     const ByteTerm& b) {
  const Requantization requantization(result, sum);
  const auto [leastA, mostA] = std::ranges::minmax(a.values);
  const auto [leastB, mostB] = std::ranges::minmax(b.values);
  if (requantization.wrapsAt(leastA + leastB) || requantization.wrapsAt(mostA + mostB)) return std::nullopt;

  Staircase table{.first = {a.first, b.first},
                  .count = {std::ssize(a.values), std::ssize(b.values)},
                  .slopes = {a.slope() * gain, b.slope() * gain},
                  .low = requantization.at(-2 * largestTerm),
                  .high = requantization.at(2 * largestTerm),
                  .zero = requantization.at(0)};
  if (table.high - table.low < 2 || !std::isfinite(table.slopes[0] + table.slopes[1])) return std::nullopt;
  const std::vector<double> thresholds = requantization.thresholds(table.low, table.high);
  const bool rounds = isFloat(sum.dtype());
  table.results.reserve(a.values.size() * b.values.size());
  size_t passed = 0;
  for (const double x : a.values) {
    for (const double y : b.values) {
      const double total = rounds ? static_cast<float>(x + y) : x + y;
      while (passed < thresholds.size() && total >= thresholds[passed]) ++passed;
      while (passed > 0 && total < thresholds[passed - 1]) --passed;
      table.results.push_back(static_cast<int16_t>(table.low + passed));
    }
  }
  return table;
}

Expr formulaOf(const Plane& plane, const Staircase& table, const Expr& a, const Expr& b) {
  const auto word = [](int64_t value) { return Expr(Scalar::ofInteger(DType::I32, value)); };
  const Expr products = cast(DType::I32, a) * word(plane.factors[0]) + cast(DType::I32, b) * word(plane.factors[1]);
  Expr total = products + word(plane.offset);
  if (plane.drop > 0) {
    const Expr isBelow = (total - word((table.zero << plane.shift) + plane.drop)) >> 31;
    total = total + (isBelow & word(-plane.drop));
  }
  return clamp(total >> plane.shift, table.low, table.high);
}

Expr fitSum(const Expr& part) {
  if (part.op() != ScalarOp::Cast || !isInteger(part.dtype()) || sizeOf(part.dtype()) > 1) return part;
  Expr sum = part.operands()[0];
  if (sum.dtype() != DType::I32 && sum.dtype() != DType::F32) return part;
  double gain = 1;
  while (const std::optional<double> factor = gainOf(sum)) {
    gain *= *factor;
    sum = Expr(sum.operands()[0]);
  }
  // A sum that is not scaled is cheap already.
  if (gain == 1 || (sum.op() != ScalarOp::Add && sum.op() != ScalarOp::Sub)) return part;

  const std::optional<ByteTerm> a = byteTermOf(sum.operands()[0]);
  const std::optional<ByteTerm> b =
      a ? byteTermOf(sum.op() == ScalarOp::Sub ? -sum.operands()[1] : sum.operands()[1]) : std::nullopt;
  const std::optional<Staircase> table = a && b ? staircaseOf(part, sum, gain, *a, *b) : std::nullopt;
  const std::optional<Plane> plane = table ? fitPlane(*table) : std::nullopt;
  return plane ? cast(part.dtype(), formulaOf(*plane, *table, a->key, b->key)) : part;
}

}  // namespace

Graph fitSums(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (!expressionOf(node.op)) return {};
    Formula formula = Formula::of(node);
    formula.expr = transform(formula.expr, fitSum);
    return sameStructure(formula.expr, *expressionOf(node.op)) ? Value() : withFormula(rewriter, node, formula);
  });
}

}  // namespace ingot::passes
