#include "optimize/passes/find_powers.h"

#include <algorithm>

#include "optimize/reshaping.h"

namespace ingot::passes {
namespace {

/// A value as a slice of a half spectrum, which has some shape that ends with the two parts.
struct SpectrumPart {
  Value spectrum;
  Shape shape;
  op::Slice slice;

  static std::optional<SpectrumPart> of(Value x) {
    const auto* slice = madeBy<op::Slice>(skipReshape(x));
    const Value pairs = slice ? sourceOf(skipReshape(x)) : x;
    const Value spectrum = skipReshape(pairs);
    const auto* fourier = madeBy<op::Fourier>(spectrum);
    if (!fourier || fourier->kind != op::Fourier::Kind::Half || !isFloat(x.dtype()) || pairs.shape().back() != 2)
      return std::nullopt;
    return SpectrumPart{spectrum, pairs.shape(),
                        slice ? *slice : op::Slice{Dims(x.rank(), 0), Dims(x.rank(), 1), x.shape()}};
  }

  int64_t parts() const { return slice.shape.back(); }

  bool isOtherPartOf(const SpectrumPart& other) const {
    Dims starts = slice.starts;
    starts.back() = 1 - starts.back();
    return parts() == 1 && spectrum == other.spectrum && shape == other.shape && starts == other.slice.starts &&
           slice.steps == other.slice.steps && slice.shape == other.slice.shape;
  }

  /// Of the same bins.
  Value power(Rewriter& rewriter, const Shape& result) && {
    op::Fourier fourier = *madeBy<op::Fourier>(spectrum);
    fourier.kind = op::Fourier::Kind::Power;
    const std::vector<std::string> sources = rewriter.original().sources;
    rewriter.setSources(spectrum.node->sources);
    const Value all = rewriter.add(fourier, spectrum.node->operands).result();
    rewriter.setSources(sources);
    shape.back() = slice.shape.back() = slice.steps.back() = 1;
    slice.starts.back() = 0;
    return rewriter.reshape(rewriter.slice(rewriter.reshape(all, shape), slice.starts, slice.steps, slice.shape),
                            result);
  }
};

bool feedsOnly(const Uses& uses, const Node& node, const Node& reader) {
  return !uses.escapes(node) && std::ranges::all_of(uses.users(node), [&](const Node* user) {
    return user == &reader || ((user->as<op::Reshape>() || user->as<op::Slice>()) && feedsOnly(uses, *user, reader));
  });
}

/// Whether the spectrum behind that operand of a map in the old graph goes nowhere else.
bool isOnlyReader(const Rewriter& rewriter, const Node& map, int operand) {
  const std::optional<SpectrumPart> part = SpectrumPart::of(map.operands[operand]);
  return part && feedsOnly(rewriter.originalUses(), *part->spectrum.node, map);
}

std::optional<int> squaredArgument(const Expr& part) {
  const std::vector<Expr>& factors = part.operands();
  const bool isSquare =
      part.op() == ScalarOp::Mul && factors[0].op() == ScalarOp::Argument && sameStructure(factors[0], factors[1]);
  return isSquare ? std::optional(factors[0].argumentIndex()) : std::nullopt;
}

Value findPowerInMap(Rewriter& rewriter, const Node& node, const Expr& body) {
  for (const Expr& sum : partsOf(body)) {
    if (sum.op() != ScalarOp::Add) continue;
    const std::optional<int> a = squaredArgument(sum.operands()[0]);
    const std::optional<int> b = squaredArgument(sum.operands()[1]);
    if (!a || !b || node.operands[*a].shape() != node.operands[*b].shape()) continue;
    std::optional<SpectrumPart> first = SpectrumPart::of(node.operands[*a]);
    const std::optional<SpectrumPart> second = SpectrumPart::of(node.operands[*b]);
    if (!first || !second || !first->isOtherPartOf(*second) || !isOnlyReader(rewriter, rewriter.original(), *a))
      continue;

    const auto readsSpectrum = [&](const Expr& part) {
      if (part.op() != ScalarOp::Argument || part.argumentIndex() >= std::ssize(node.operands)) return false;
      const std::optional<SpectrumPart> other = SpectrumPart::of(node.operands[part.argumentIndex()]);
      return other && other->spectrum == second->spectrum;
    };
    Formula formula = Formula::of(node);
    formula.expr = replacePart(body, sum, Expr::argument(static_cast<int>(node.operands.size()), sum.dtype()));
    if (std::ranges::any_of(partsOf(formula.expr), readsSpectrum)) continue;
    formula.arguments.push_back(std::move(*first).power(rewriter, node.operands[*a].shape()));
    return withFormula(rewriter, node, formula);
  }
  return {};
}

Value findPowerInSum(Rewriter& rewriter, const Node& node, const op::Reduce& reduce) {
  const Value terms = node.operands[0];
  if (reduce.combiner != Combiner::Add || reduce.axes != Dims{terms.rank() - 1} || terms.shape().back() != 2) return {};
  const Value squares = skipReshape(terms);
  const Value original = skipReshape(rewriter.original().operands[0]);
  const auto* map = madeBy<op::Map>(squares);
  if (!map || squares.node->operands.size() != 1 || !squaredArgument(map->body) || !madeBy<op::Map>(original))
    return {};
  std::optional<SpectrumPart> both = SpectrumPart::of(sourceOf(squares));
  if (!both || both->parts() != 2 || !isOnlyReader(rewriter, *original.node, 0) ||
      !feedsOnly(rewriter.originalUses(), *original.node, rewriter.original())) {
    return {};
  }
  return applyEpilogue(rewriter, node, std::move(*both).power(rewriter, node.results[0].shape));
}

}  // namespace

Graph findPowers(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (const auto* reduce = node.as<op::Reduce>()) return findPowerInSum(rewriter, node, *reduce);
    const auto* map = node.as<op::Map>();
    const auto isSpectrum = [](Value x) { return SpectrumPart::of(x).has_value(); };
    return map && std::ranges::any_of(node.operands, isSpectrum) ? findPowerInMap(rewriter, node, map->body) : Value();
  });
}

}  // namespace ingot::passes
