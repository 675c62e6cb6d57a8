#include "graph/value_range.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <vector>

#include "graph/interpreter.h"

namespace ingot {
namespace {

constexpr double largestExactInteger = 0x1p53;

bool isExact(ValueRange range, DType dtype) {
  return isFloat(dtype) || (range.low > -largestExactInteger && range.high < largestExactInteger);
}

/// For an operation that is monotonic in each operand: its extremes lie at the corners of the operands' ranges.
ValueRange atCorners(const Expr& part, std::span<const ValueRange> operands) {
  std::optional<ValueRange> result;
  std::vector<Scalar> corner(operands.size());
  for (unsigned choice = 0; choice < 1U << operands.size(); ++choice) {
    for (size_t i = 0; i < operands.size(); ++i) {
      corner[i] = Scalar::ofReal(part.operands()[i].dtype(), choice >> i & 1 ? operands[i].high : operands[i].low);
    }
    const ValueRange value =
        ValueRange::of(part.op() == ScalarOp::Cast ? corner[0].to(part.dtype()) : evaluate(part.op(), corner));
    result = value.joined(result.value_or(value));
  }
  return *result;
}

ValueRange ofCast(const Expr& part, ValueRange x) {
  const DType from = part.operands()[0].dtype();
  if (x.isPoint() || isFloat(part.dtype())) return atCorners(part, {&x, 1});
  if (part.dtype() == DType::Bool) return ValueRange::all(DType::Bool);
  // NaN becomes 0.
  return isFloat(from) ? atCorners(part, {&x, 1}).joined({0, 0}) : ValueRange::fitted(part.dtype(), x.low, x.high);
}

ValueRange ofLookup(const Tensor& table, ValueRange index) {
  if (table.seal()) return ValueRange::all(table.dtype());
  const auto clamped = [&](double i) { return std::clamp<int64_t>(static_cast<int64_t>(i), 0, table.elements() - 1); };
  const int64_t first = clamped(index.low);
  const int64_t last = clamped(index.high);
  constexpr int64_t mostScanned = 256;
  if (last - first >= mostScanned) return ValueRange::all(table.dtype());
  ValueRange range = ValueRange::of(table.at(first));
  for (int64_t i = first + 1; i <= last; ++i) range = range.joined(ValueRange::of(table.at(i)));
  return range;
}

ValueRange ofIntegerProduct(DType dtype, ValueRange a, ValueRange b) {
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return ValueRange::fitted(dtype, low, high);
}

bool shiftLeftWraps(DType dtype, ValueRange x, double amount) {
  const double factor = std::exp2(std::clamp(amount, 0.0, 64.0));
  return ofIntegerProduct(dtype, x, {factor, factor}) == ValueRange::all(dtype);
}

/// Whether the operation is monotonic in each operand within these ranges.
bool isMonotonic(const Expr& part, std::span<const ValueRange> x, bool mayHaveNan) {
  using enum ScalarOp;
  const DType dtype = part.dtype();
  const auto fits = [&](double low, double high) {
    return isFloat(dtype) || ValueRange::fitted(dtype, low, high) != ValueRange::all(dtype);
  };
  switch (part.op()) {
    case Add: return fits(x[0].low + x[1].low, x[0].high + x[1].high);
    case Sub: return fits(x[0].low - x[1].high, x[0].high - x[1].low);
    case Neg: return fits(-x[0].high, -x[0].low);
    case Mul: return isFloat(dtype) || ofIntegerProduct(dtype, x[0], x[1]) != ValueRange::all(dtype);
    case Div: return x[1].low > 0 || (isFloat(dtype) && x[1].high < 0);
    case Less:
    case LessOrEqual: return !mayHaveNan || !isFloat(part.operands()[0].dtype());
    case ShiftLeft: return x[1].low >= 0 && !shiftLeftWraps(dtype, x[0], x[1].high);
    case ShiftRight: return x[1].low >= 0;
    case RescaleTwice: return x[2].isPoint() && (x[2].low <= 0 || !shiftLeftWraps(dtype, x[0], x[2].low));
    case RescaleOnce: return x[2].isPoint();
    case MulHigh:
    case Min:
    case Max:
    case Floor:
    case Ceil:
    case RoundEven:
    case Sqrt:
    case Exp:
    case Log:
    case Erf:
    case Atan:
    case Tanh:
    case Sigmoid: return true;
    default: return false;
  }
}

ValueRange ofOperation(const Expr& part, std::span<const ValueRange> x, bool mayHaveNan) {
  for (size_t i = 0; i < x.size(); ++i) {
    if (!isExact(x[i], part.operands()[i].dtype())) return ValueRange::all(part.dtype());
  }
  if (part.op() == ScalarOp::Cast) return ofCast(part, x[0]);
  if (part.op() == ScalarOp::Lookup) return ofLookup(part.table(), x[0]);
  if (part.op() == ScalarOp::Select) return x[0].isPoint() ? x[x[0].low != 0 ? 1 : 2] : x[1].joined(x[2]);
  if (part.op() == ScalarOp::Abs && isFloat(part.dtype()))
    return {std::max({x[0].low, -x[0].high, 0.0}), x[0].magnitude()};
  if (part.op() == ScalarOp::Equal && (x[0].high < x[1].low || x[1].high < x[0].low)) return {0, 0};
  // These tell -0 from +0, as a range does not.
  const bool seesSignOfZero = part.op() == ScalarOp::Bitcast || part.op() == ScalarOp::Atan2 ||
                              part.op() == ScalarOp::Pow || part.op() == ScalarOp::Div;
  const bool known = std::ranges::all_of(x, &ValueRange::isPoint) && !seesSignOfZero;
  return known || isMonotonic(part, x, mayHaveNan) ? atCorners(part, x) : ValueRange::all(part.dtype());
}

}  // namespace

ValueRange ValueRange::all(DType dtype) { return {Scalar::lowest(dtype).real(), Scalar::highest(dtype).real()}; }

ValueRange ValueRange::of(Scalar value) {
  const ValueRange point{value.real(), value.real()};
  return std::isnan(point.low) || !isExact(point, value.dtype()) ? all(value.dtype()) : point;
}

ValueRange ValueRange::fitted(DType dtype, double low, double high) {
  if (isFloat(dtype)) return of(Scalar::ofReal(dtype, low)).joined(of(Scalar::ofReal(dtype, high)));
  const ValueRange limits = all(dtype);
  return low >= limits.low && high <= limits.high && isExact({low, high}, dtype) ? ValueRange{low, high} : limits;
}

ValueRange ValueRange::joined(ValueRange other) const { return {std::min(low, other.low), std::max(high, other.high)}; }

ValueRange rangeOf(const Expr& expr, std::span<const ValueRange> arguments, bool mayHaveNan) {
  std::unordered_map<const void*, ValueRange> ranges;
  std::vector<ValueRange> operands;
  for (const Expr& part : partsOf(expr)) {
    operands.clear();
    for (const Expr& operand : part.operands()) operands.push_back(ranges.at(operand.identity()));
    ValueRange& range = ranges[part.identity()];
    if (part.op() == ScalarOp::Argument) {
      const int index = part.argumentIndex();
      range = index < std::ssize(arguments) ? arguments[index] : ValueRange::all(part.dtype());
    } else {
      range = part.op() == ScalarOp::Literal ? ValueRange::of(part.literal()) : ofOperation(part, operands, mayHaveNan);
    }
  }
  return ranges.at(expr.identity());
}

ValueRange rangeOf(Value value) {
  while (value.node->as<op::Reshape>() || value.node->as<op::Transpose>() || value.node->as<op::Slice>())
    value = value.node->operands[0];
  const Expr* expr = expressionOf(value.node->op);
  return expr ? rangeOf(*expr, {}) : ValueRange::all(value.dtype());
}

}  // namespace ingot
