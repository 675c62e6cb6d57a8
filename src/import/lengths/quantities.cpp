#include "import/lengths/quantities.h"

#include <algorithm>
#include <random>
#include <string_view>

#include "graph/interpreter.h"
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

int lastArgumentOf(const Expr& formula) {
  int last = -1;
  for (const Expr& part : partsOf(formula)) {
    if (part.op() == ScalarOp::Argument) last = std::max(last, part.argumentIndex());
  }
  return last;
}

}  // namespace

Quantity Quantities::addLength(Value value, LengthRange range) {
  if (std::max(range.most, -range.least) > farthestExtent) overLimit("a length may be at most {}", farthestExtent);
  const int index = static_cast<int>(lengths_.size());
  lengths_.push_back(value);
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

Quantity Quantities::intern(Expr formula, Tensor values) {
  if (const std::optional<Scalar> same = values.uniformValue()) {
    formula = *same;
    values = Tensor::filled({}, *same);
  }
  const int lastArgument = lastArgumentOf(formula);
  const size_t hash = std::hash<std::string_view>()(values.data().text());
  for (auto [known, end] = byHash_.equal_range(hash); known != end; ++known) {
    Quantity::Entry& entry = *known->second;
    if (entry.values != values) continue;
    // The later length, which cancels out, may be that of a body which has ended.
    if (lastArgument < entry.lastArgument) entry = {this, formula, values, entry.range, lastArgument};
    return Quantity(&entry);
  }
  const auto [least, most] = std::ranges::minmax(values.converted(DType::I64).integers());
  Quantity::Entry& entry = entries_.emplace_back(Quantity::Entry{this, formula, values, {least, most}, lastArgument});
  byHash_.emplace(hash, &entry);
  return Quantity(&entry);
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
