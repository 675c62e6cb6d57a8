#include "import/lengths/formula_bounds.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "graph/interpreter.h"
#include "import/lengths/polynomial.h"

namespace ingot {
namespace {

/// Bounds a formula while each length is in a range. Its integer arithmetic becomes a polynomial, in which equal terms
/// cancel. All else becomes an unknown, which is the same for the same operation on the same operands.
class Bounder {
 public:
  explicit Bounder(std::span<const LengthRange> lengths) : lengths_(lengths) {}

  ValueRange of(std::span<const Expr> parts) {
    std::unordered_map<const void*, Known> known;
    for (const Expr& part : parts) {
      std::vector<Known> operands;
      for (const Expr& operand : part.operands()) operands.push_back(known.at(operand.identity()));
      known.emplace(part.identity(), ofPart(part, operands));
    }
    return known.at(parts.back().identity()).range;
  }

 private:
  struct Known {
    Polynomial form;
    ValueRange range;
  };

  static ValueRange common(ValueRange a, ValueRange b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }
  ValueRange boundsOf(const Polynomial& form) const { return form.rangeWithin(unknowns_); }

  Known ofPart(const Expr& part, const std::vector<Known>& x) {
    const DType dtype = part.dtype();
    const bool isWhole = !isFloat(dtype) && (x.empty() || !isFloat(part.operands().back().dtype()));
    ValueRange range = rangeByOperands(part, x);
    std::optional<Polynomial> form = isWhole && !range.isPoint() ? formOf(part, x) : std::nullopt;
    if (form) {
      // An integer that does not fit its type wraps.
      const ValueRange exact = boundsOf(*form);
      const ValueRange all = ValueRange::all(dtype);
      if (form->isExact() && (range != all || common(exact, all) == exact)) {
        range = common(range, exact);
      } else {
        form.reset();
      }
    }
    if (!isFloat(dtype) && range.isPoint() && Polynomial::constant(range.low).isExact())
      return {Polynomial::constant(range.low), range};
    return {form ? *form : unknownFor(part, x, range), range};
  }

  ValueRange rangeByOperands(const Expr& part, const std::vector<Known>& x) const {
    if (part.op() == ScalarOp::Argument) {
      const LengthRange length = lengths_[part.argumentIndex()];
      return {static_cast<double>(length.least), static_cast<double>(length.most)};
    }
    if (part.op() == ScalarOp::Rem && isInteger(part.dtype()) && x[0].range.low >= 0 && x[1].range.low > 0 &&
        x[1].range.high <= INT32_MAX) {
      return {0, std::min(x[0].range.high, x[1].range.high - 1)};
    }
    std::vector<Expr> arguments;
    std::vector<ValueRange> ranges;
    for (const Expr& operand : part.operands()) {
      ranges.push_back(x[arguments.size()].range);
      arguments.push_back(Expr::argument(static_cast<int>(arguments.size()), operand.dtype()));
    }
    return rangeOf(part.withOperands(arguments), ranges);
  }

  Polynomial unknownFor(const Expr& part, const std::vector<Known>& x, ValueRange range) {
    uint64_t detail = 0;
    if (part.op() == ScalarOp::Argument) detail = part.argumentIndex();
    if (part.op() == ScalarOp::Literal) detail = part.literal().bits();
    if (part.op() == ScalarOp::Lookup) detail = reinterpret_cast<uintptr_t>(part.identity());
    std::vector<std::pair<DType, Polynomial>> operands;
    for (const Known& operand : x) operands.emplace_back(part.operands()[operands.size()].dtype(), operand.form);
    const auto [number, isNew] = numbers_.try_emplace({part.op(), part.dtype(), detail, operands}, unknowns_.size());
    if (isNew) unknowns_.push_back(range);
    return Polynomial::unknown(number->second);
  }

  /// As if its type had no limits.
  std::optional<Polynomial> formOf(const Expr& part, const std::vector<Known>& x) {
    using enum ScalarOp;
    switch (part.op()) {
      case Add: return x[0].form + x[1].form;
      case Sub: return x[0].form - x[1].form;
      case Mul: return x[0].form * x[1].form;
      case Neg: return Polynomial() - x[0].form;
      case Cast: return part.dtype() == DType::Bool ? std::nullopt : std::optional(x[0].form);
      case Select:
        if (!x[0].range.isPoint() && x[1].form != x[2].form) return std::nullopt;
        return x[x[0].range.low != 0 ? 1 : 2].form;
      case Div:
      case Rem: return ofDivision(part, x[0], x[1]);
      case Min:
      case Max:
      case Equal:
      case Less:
      case LessOrEqual: return ofComparison(part.op(), x[0], x[1]);
      default: return std::nullopt;
    }
  }

  std::optional<Polynomial> ofComparison(ScalarOp op, const Known& a, const Known& b) const {
    using enum ScalarOp;
    ValueRange excess = boundsOf(a.form - b.form);
    if (std::max(a.range.magnitude(), b.range.magnitude()) < 0x1p52)
      excess = common(excess, {a.range.low - b.range.high, a.range.high - b.range.low});
    if (op == Min || op == Max) {
      if (excess.low < 0 && excess.high > 0) return std::nullopt;
      return (excess.high <= 0) == (op == Min) ? a.form : b.form;
    }
    const ValueRange wanted{op == Equal ? 0 : -INFINITY, op == Less ? -1.0 : 0.0};
    if (common(excess, wanted) == excess) return Polynomial::constant(1);
    return excess.low > wanted.high || excess.high < wanted.low ? std::optional(Polynomial()) : std::nullopt;
  }

  /// (q * b + r) / b is q + r / b, where nothing is negative.
  std::optional<Polynomial> ofDivision(const Expr& part, const Known& a, const Known& b) {
    if (a.range.low < 0 || b.range.low <= 0) return std::nullopt;
    const auto [quotient, rest] = a.form.dividedBy(b.form);
    const ValueRange ofRest = boundsOf(rest);
    if (!quotient.isExact() || ofRest.low < 0 || ofRest.high > ValueRange::all(part.dtype()).high) return std::nullopt;
    const bool divides = part.op() == ScalarOp::Div;
    if (ofRest.high < b.range.low) return divides ? quotient : rest;
    const std::vector<Known> smaller{{rest, ofRest}, b};
    const Polynomial remaining = unknownFor(part, smaller, rangeByOperands(part, smaller));
    return divides ? quotient + remaining : remaining;
  }

  std::span<const LengthRange> lengths_;
  std::vector<ValueRange> unknowns_;
  std::map<std::tuple<ScalarOp, DType, uint64_t, std::vector<std::pair<DType, Polynomial>>>, int> numbers_;
};

/// Halves the lengths' ranges until the bounds show nothing new, or so few settings are left that each can be tried.
class RangeSearch {
 public:
  RangeSearch(const Expr& formula, LengthRange seen, int64_t& steps)
      : parts_(partsOf(formula)), used_(argumentsOf(formula)), range_(seen), steps_(steps) {}

  LengthRange range() const { return range_; }

  void visit(std::vector<LengthRange> box) {
    constexpr int64_t stepsOfBounding = 64;
    constexpr double fewSettings = 1024;
    steps_ -= stepsOfBounding * std::ssize(parts_);
    const ValueRange bounds = Bounder(box).of(parts_);
    const LengthRange whole{Scalar::ofReal(DType::I64, bounds.low).integer(),
                            Scalar::ofReal(DType::I64, bounds.high).integer()};
    if (whole.least >= range_.least && whole.most <= range_.most) return;
    if (steps_ <= 0 || bounds.isPoint()) return include(whole);

    const auto width = [&](int index) { return box[index].most - box[index].least + 1; };
    double settings = 1;
    for (const int index : used_) settings *= static_cast<double>(width(index));
    if (settings <= fewSettings) return tryAll(box);

    // A divisor that may be 0 allows no algebra.
    const auto startsAtZero = [&](int index) { return box[index].least == 0 && box[index].most > 0; };
    const int index = std::ranges::max(used_, {}, [&](int i) { return std::pair(startsAtZero(i), width(i)); });
    const LengthRange both = box[index];
    const int64_t middle = both.least + (startsAtZero(index) ? 1 : width(index) / 2);
    box[index] = {both.least, middle - 1};
    visit(box);
    box[index] = {middle, both.most};
    visit(box);
  }

 private:
  void include(LengthRange more) { range_ = {std::min(range_.least, more.least), std::max(range_.most, more.most)}; }

  void tryAll(const std::vector<LengthRange>& box) {
    std::vector<Tensor> arguments(box.size(), Tensor::filled({}, Scalar::ofInteger(DType::I32, 0)));
    Shape shape;
    for (const int index : used_) {
      const auto [least, most] = box[index];
      // Each has an axis of its own, along which the others broadcast.
      if (most > least) shape.assign(shape.size() + 1, 1);
      Shape own = shape;
      if (most > least) own[0] = most - least + 1;
      arguments[index] = Tensor::generate(
          {DType::I32, own}, [first = least](int64_t i) { return Scalar::ofInteger(DType::I32, first + i); });
    }
    const Dims values = evaluate(parts_.back(), arguments).converted(DType::I64).integers();
    steps_ -= std::ssize(values) * std::ssize(parts_);
    const auto [least, most] = std::ranges::minmax(values);
    include({least, most});
  }

  std::vector<Expr> parts_;
  std::vector<int> used_;
  LengthRange range_;
  int64_t& steps_;
};

}  // namespace

LengthRange provenRange(const Expr& formula, std::span<const LengthRange> lengths, LengthRange seen, int64_t& steps) {
  RangeSearch search(formula, seen, steps);
  search.visit({lengths.begin(), lengths.end()});
  return search.range();
}

std::vector<int> argumentsOf(const Expr& formula) {
  std::vector<int> indices;
  for (const Expr& part : partsOf(formula)) {
    if (part.op() == ScalarOp::Argument) indices.push_back(part.argumentIndex());
  }
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return indices;
}

}  // namespace ingot
