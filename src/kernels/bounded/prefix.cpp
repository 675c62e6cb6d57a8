#include "kernels/bounded/prefix.h"

#include <algorithm>
#include <numeric>

#include "support/arithmetic.h"

namespace ingot {
namespace {

/// With more, a prefix is taken to be everything.
constexpr size_t mostTerms = 4;

Prefix everything() { return {INT32_MAX}; }

Prefix inLowestTerms(Prefix prefix) {
  for (Prefix::Term& term : prefix.terms) {
    const int64_t common = std::gcd(term.scale, term.divisor);
    term = {term.length, term.scale / common, ceilDiv(term.offset, common), term.divisor / common};
  }
  return prefix.least >= INT32_MAX ? everything() : prefix;
}

size_t inputFor(Value length, Kernel& kernel) {
  const auto found = std::ranges::find(kernel.inputs(), Source(length), &KernelInput::source);
  return found == kernel.inputs().end() ? kernel.addInput(length) : found - kernel.inputs().begin();
}

}  // namespace

Prefix Prefix::times(int64_t factor, int64_t more) const {
  if (least >= INT32_MAX || factor >= INT32_MAX) return everything();
  Prefix result{std::max<int64_t>(least * factor + more, 0)};
  for (const auto& [length, scale, offset, divisor] : terms) {
    if (std::max({scale, std::abs(offset), divisor}) >= INT32_MAX) return everything();
    // The rounding may have added all but one of the divisor.
    const int64_t rounding = (factor - 1) * (divisor - 1);
    result.terms.push_back({length, scale * factor, offset * factor + rounding + more * divisor, divisor});
  }
  return inLowestTerms(std::move(result));
}

Prefix Prefix::over(int64_t divisor) const {
  if (least >= INT32_MAX || divisor >= INT32_MAX) return everything();
  Prefix result{ceilDiv(least, divisor), terms};
  for (Term& term : result.terms) term.divisor *= divisor;
  return inLowestTerms(std::move(result));
}

void Prefix::include(const Prefix& other) {
  least = std::max(least, other.least);
  for (const Term& term : other.terms) {
    const auto similar = std::ranges::find_if(terms, [&](const Term& own) {
      return own.length == term.length && own.scale == term.scale && own.divisor == term.divisor;
    });
    if (similar == terms.end()) {
      terms.push_back(term);
    } else {
      similar->offset = std::max(similar->offset, term.offset);
    }
  }
  if (terms.size() > mostTerms) *this = everything();
}

Prefixes allOf(const Shape& shape) {
  Prefixes prefixes;
  for (const int64_t extent : shape) prefixes.push_back({extent});
  return prefixes;
}

bool anyVaries(const Prefixes& prefixes, const Shape& shape) {
  for (size_t axis = 0; axis < prefixes.size(); ++axis) {
    if (prefixes[axis].varies(shape[axis])) return true;
  }
  return false;
}

BoundPrefixes::BoundPrefixes(Prefixes prefixes, Shape shape, Kernel& kernel)
    : prefixes_(std::move(prefixes)), shape_(std::move(shape)) {
  for (size_t axis = 0; axis < prefixes_.size(); ++axis) {
    if (!prefixes_[axis].varies(shape_[axis])) prefixes_[axis].terms.clear();
    for (const Prefix::Term& term : prefixes_[axis].terms) inputs_.push_back(inputFor(term.length, kernel));
  }
}

Vals BoundPrefixes::emit(const KernelArguments& arguments) const {
  Vals counts(shape_.size());
  auto input = inputs_.begin();
  for (size_t axis = 0; axis < prefixes_.size(); ++axis) {
    Val count;
    for (const Prefix::Term& term : prefixes_[axis].terms) {
      Val length = load(arguments.inputs[*input++].base);
      // The dividend is about the extent times the divisor.
      if (term.divisor > INT32_MAX / 4 / shape_[axis]) length = convert(length, DType::I64);
      const Val value = convert((length * term.scale + (term.offset + term.divisor - 1)) / term.divisor, DType::I32);
      count = count ? max(count, value) : max(value, prefixes_[axis].least);
    }
    if (count) counts[axis] = clampedLength(count, shape_[axis]);
  }
  return counts;
}

Val clampedLength(Val length, int64_t extent) {
  return convert(min(max(length, 0), std::min<int64_t>(extent, INT32_MAX)), length.builder->target().indexType);
}

}  // namespace ingot
