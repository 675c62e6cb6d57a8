#include "import/lengths/quantities.h"

#include <algorithm>
#include <random>
#include <string_view>

#include "graph/interpreter.h"
#include "import/lengths/formula_bounds.h"
#include "support/error.h"

namespace ingot {
namespace {

constexpr int cornerBits = 6;
constexpr int64_t corners = 1 << cornerBits;
constexpr int64_t edges = 192;
constexpr int64_t sweep = 2048;

/// The values that the `index`-th length takes: the ends of its range in every combination with those of the lengths
/// around it, values near the ends, and then every value, or as many as there is room for.
Tensor settingsOf(int index, LengthRange range) {
  // The standard fixes this engine's numbers, but not what its shuffle does.
  std::mt19937_64 random(index);
  const int64_t count = range.most - range.least + 1;
  const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % std::min(end, count)); };
  Dims offsets;
  for (int64_t i = 0; i < corners; ++i) offsets.push_back((i >> (index % cornerBits) & 1) * (count - 1));
  for (int64_t i = 0; i < edges; ++i) offsets.push_back(random() % 2 == 0 ? below(3) : count - 1 - below(3));
  for (int64_t i = 0; i < sweep; ++i) {
    const bool isLow = count <= sweep || i < sweep / 4;
    offsets.push_back(isLow ? i % count : i < sweep / 2 ? count - 1 - (i - sweep / 4) : below(count));
    std::swap(offsets.back(), offsets[corners + edges + random() % (i + 1)]);
  }
  for (int64_t& offset : offsets) offset += range.least;
  return Tensor::ofIntegers({DType::I32, {std::ssize(offsets)}}, offsets);
}

/// For one proof, and for all. A step is about one operation at one setting.
constexpr int64_t stepsOfProof = 1 << 25;
constexpr int64_t stepsOfAllProofs = 1 << 27;

int lastArgumentOf(const Expr& formula) {
  const std::vector<int> arguments = argumentsOf(formula);
  return arguments.empty() ? -1 : arguments.back();
}

size_t hashOfValues(const Tensor& values) { return std::hash<std::string_view>()(values.data().text()); }

}  // namespace

Quantity Quantities::addLength(Value value, LengthRange range) {
  if (std::max(range.most, -range.least) > farthestExtent) overLimit("a length may be at most {}", farthestExtent);
  const int index = static_cast<int>(lengths_.size());
  lengths_.push_back(value);
  ranges_.push_back(range);
  return intern(Expr::argument(index, DType::I32), settingsOf(index, range));
}

Quantity Quantities::fixed(Scalar value) { return intern(value, Tensor::filled({}, value)); }

Quantity Quantities::apply(const Expr& formula, std::span<const Quantity> arguments) {
  std::vector<Expr> formulas;
  std::vector<Tensor> values;
  for (const Quantity argument : arguments) {
    formulas.push_back(argument.entry_->formula);
    values.push_back(argument.entry_->values);
  }
  return intern(substitute(formula, formulas), evaluate(formula, values));
}

LengthRange Quantities::rangeOf(const Expr& formula, LengthRange seen) {
  const std::vector<int> used = argumentsOf(formula);
  const bool hasSeenAll = used.empty() || (used.size() == 1 && ranges_[used[0]].most - ranges_[used[0]].least < sweep);
  if (hasSeenAll) return seen;
  const int64_t allowed = std::min(stepsOfProof, stepsOfAllProofs - spentSteps_);
  int64_t left = allowed;
  const LengthRange range = provenRange(formula, ranges_, seen, left);
  spentSteps_ += allowed - left;
  return range;
}

bool Quantities::areAlwaysEqual(const Expr& a, const Expr& b) {
  const DType bits = isFloat(a.dtype()) ? signedIntegerOfSize(sizeOf(a.dtype())) : a.dtype();
  const auto whole = [&](const Expr& x) { return x.dtype() == bits ? x : bitcast(bits, x); };
  return rangeOf(equal(whole(a), whole(b)), {1, 1}).least == 1;
}

Quantity Quantities::intern(const Expr& formula, const Tensor& values) {
  auto& formulas = formulasByHash_[hashOfValues(values)];
  for (const auto& [known, entry] : formulas) {
    if (sameStructure(known, formula)) return Quantity(entry);
  }
  const std::optional<Scalar> same = values.uniformValue();
  const bool isFixed = same && areAlwaysEqual(formula, *same);
  Quantity::Entry& entry = isFixed ? entryFor(*same, Tensor::filled({}, *same)) : entryFor(formula, values);
  formulas.emplace_back(formula, &entry);
  return Quantity(&entry);
}

Quantity::Entry& Quantities::entryFor(const Expr& formula, const Tensor& values) {
  const int lastArgument = lastArgumentOf(formula);
  std::vector<Quantity::Entry*>& similar = entriesByHash_[hashOfValues(values)];
  for (Quantity::Entry* entry : similar) {
    if (entry->values != values || !areAlwaysEqual(entry->formula, formula)) continue;
    // The later length, which cancels out, may be that of a body which has ended.
    if (lastArgument < entry->lastArgument) *entry = {this, formula, values, entry->range, lastArgument};
    return *entry;
  }
  const auto [least, most] = std::ranges::minmax(values.converted(DType::I64).integers());
  const LengthRange range = isFloat(formula.dtype()) ? LengthRange{least, most} : rangeOf(formula, {least, most});
  return *similar.emplace_back(&entries_.emplace_back(Quantity::Entry{this, formula, values, range, lastArgument}));
}

std::pair<Expr, std::vector<Value>> Quantities::formulaOf(Quantity quantity) const {
  std::vector<Value> used;
  const Expr formula = transform(quantity.entry_->formula, [&](const Expr& part) {
    if (part.op() != ScalarOp::Argument) return part;
    const Value length = lengths_[part.argumentIndex()];
    if (std::ranges::count(used, length) == 0) used.push_back(length);
    return Expr::argument(static_cast<int>(std::ranges::find(used, length) - used.begin()), DType::I32);
  });
  return {formula, used};
}

Quantity asExtent(Quantity quantity) {
  const bool isNear = quantity.least() >= -farthestExtent && quantity.most() <= farthestExtent;
  return compute(
      [&](const Expr& x) {
        return cast(DType::I32, isNear ? x : clamp(cast(DType::I64, x), -farthestExtent, farthestExtent));
      },
      quantity);
}

}  // namespace ingot
