#include "optimize/sealing/seal_formula.h"

#include <algorithm>
#include <unordered_map>

#include "optimize/digits.h"

namespace ingot::passes {
namespace {

constexpr int64_t leastNormalMultiplier = 1 << 30;
constexpr int64_t lowestShift = -31;
constexpr int64_t byteTableSize = 256;

bool isRescale(const Expr& part) { return part.op() == ScalarOp::RescaleTwice || part.op() == ScalarOp::RescaleOnce; }

/// Formulas of floats alone, and of indices alone, have no scales among their literals.
bool mayHoldScales(const Expr& expr) {
  return std::ranges::any_of(partsOf(expr), [](const Expr& part) {
    const bool converts = part.op() == ScalarOp::Cast && isFloat(part.dtype()) && isInteger(part.operands()[0].dtype());
    const bool rounds = part.op() == ScalarOp::Cast && isInteger(part.dtype()) && isFloat(part.operands()[0].dtype());
    return isNarrowInteger(part.dtype()) || isRescale(part) || part.op() == ScalarOp::MulHigh || converts || rounds;
  });
}

/// As in the index of a table of all the values of a byte.
bool takesOffLowestByte(const Expr& index) {
  const std::vector<Expr>& x = index.operands();
  if (index.op() != ScalarOp::Sub || x[0].op() != ScalarOp::Cast || x[1].op() != ScalarOp::Literal) return false;
  const DType byte = x[0].operands()[0].dtype();
  return sizeOf(byte) == 1 && x[1].literal().integer() == Scalar::lowest(byte).integer();
}

class FormulaSealer {
 public:
  FormulaSealer(const Node& node, Rewriter& rewriter, Sealer& sealer)
      : rewriter_(rewriter), sealer_(sealer), formula_(Formula::of(node)), hasScales_(mayHoldScales(formula_.expr)) {}

  Formula run() && {
    const Expr sealed = seal(formula_.expr);
    formula_.expr = sealed;
    return std::move(formula_);
  }

 private:
  /// A rescale that lowers its operand, as a layer's does by far.
  struct Lowering {
    Expr x;
    Expr multiplier;
    Expr shift;
  };

  Expr seal(const Expr& part) {
    if (const auto done = sealed_.find(part.identity()); done != sealed_.end()) return done->second;
    return sealed_.emplace(part.identity(), sealOnce(part)).first->second;
  }

  Expr sealOnce(const Expr& part) {
    using enum ScalarOp;
    const std::vector<Expr>& x = part.operands();
    switch (part.op()) {
      case Literal: return isKept(part) ? part : sealer_.literal(part.literal());
      case Argument: return sealArgument(part);
      case Lookup: return sealLookup(part);
      case RescaleTwice:
      case RescaleOnce: return sealRescale(part);
      case ShiftLeft:
      case ShiftRight: return inOrder(part, [&] { return sealWithin(x[1], 0, 8 * sizeOf(part.dtype()) - 1); });
      case Max:
        if (const std::optional<Expr> requantized = sealRequantization(part)) return *requantized;
        [[fallthrough]];
      case Min:
      case Pow: return inOrder(part, [&] { return sealUnlessRound(x[1]); });
      default: break;
    }
    std::vector<Expr> operands;
    for (const Expr& operand : x) operands.push_back(seal(operand));
    return part.withOperands(std::move(operands));
  }

  /// The order of the seals is part of the layout.
  Expr inOrder(const Expr& part, const std::function<Expr()>& second) {
    return part.withOperands({seal(part.operands()[0]), second()});
  }

  bool isKept(const Expr& literal) const {
    return literal.isInvariant() || literal.dtype() == DType::Bool ||
           (!hasScales_ && (!isFloat(literal.dtype()) || isRoundNumber(literal.literal().real())));
  }

  /// Null unless the part is a literal or a constant operand.
  std::optional<Tensor> valuesOf(const Expr& part) const {
    if (part.op() == ScalarOp::Literal) return Tensor::filled({}, part.literal());
    const Tensor* constant = formula_.constantAt(part);
    return constant && constant->elements() > 0 ? std::optional(*constant) : std::nullopt;
  }

  Expr leafOf(const Tensor& sealed) {
    return sealed.elements() == 1 ? Expr::sealedLiteral(sealed) : formula_.argumentFor(rewriter_.constant(sealed));
  }

  Expr sealArgument(const Expr& part) {
    const std::optional<Tensor> values = valuesOf(part);
    const bool isIndex = part.dtype() == DType::I64 && !hasScales_;
    return !values || isIndex || part.dtype() == DType::Bool ? part : leafOf(sealer_.weights(*values));
  }

  /// ONNX gives exponents and the limits of a clip as operands.
  Expr sealUnlessRound(const Expr& part) {
    const std::optional<Tensor> values = valuesOf(part);
    const bool stays = !hasScales_ && values && values->elements() == 1 && isRoundNumber(values->at(0).real());
    return stays ? part : seal(part);
  }

  /// With these bounds, which hold for every sound model.
  Expr sealWithin(const Expr& part, int64_t low, int64_t high) {
    const std::optional<Tensor> values = valuesOf(part);
    if (!values || !allWithin(*values, low, high) || (part.op() == ScalarOp::Literal && isKept(part)))
      return seal(part);
    return leafOf(sealer_.apart(*values, {{low, high}}));
  }

  static bool allWithin(const Tensor& values, int64_t low, int64_t high) {
    return std::ranges::all_of(values.integers(), [&](int64_t value) { return value >= low && value <= high; });
  }

  /// A table may have been cut short where its values end. Its last one stands for all that follow.
  Expr sealLookup(const Expr& part) {
    Tensor table = sealer_.shared(part.table());
    const Expr& index = part.operands()[0];
    const bool isOfBytes = takesOffLowestByte(index) && table.elements() == byteTableSize;
    if (const int64_t last = table.elements() - 1; last < byteTableSize - 1) {
      const auto element = [&](int64_t i) { return table.at(std::min(i, last)); };
      table = Tensor::generate({table.dtype(), {byteTableSize}}, element).withSeal(table.seal());
    }
    return lookup(table,
                  isOfBytes ? index.withOperands({seal(index.operands()[0]), index.operands()[1]}) : seal(index));
  }

  /// The scale of a layer's sums, which alone is an operand, and that of a sum of two rescaled terms lie far below 1 in
  /// any training. Other scales may lie on either side of it.
  std::optional<Lowering> asLowering(const Expr& rescale) {
    const std::vector<Expr>& x = rescale.operands();
    const bool ofTerms = x[0].operands().size() == 2 && std::ranges::all_of(x[0].operands(), isRescale);
    std::optional<Tensor> multipliers = valuesOf(x[1]);
    std::optional<Tensor> shifts = valuesOf(x[2]);
    if (!multipliers || !shifts || shifts->shape() != multipliers->shape()) return std::nullopt;
    if (x[1].op() != ScalarOp::Argument && !ofTerms) return std::nullopt;

    // A scale of 0 has the effect of the least other one.
    const auto unlessZero = [&](const Tensor& values, int64_t otherwise) {
      return Tensor::generate(values.type(), [&](int64_t i) {
        return multipliers->at(i).integer() == 0 ? Scalar::ofInteger(DType::I32, otherwise) : values.at(i);
      });
    };
    shifts = unlessZero(*shifts, lowestShift);
    multipliers = unlessZero(*multipliers, leastNormalMultiplier);
    const int64_t highestShift = rescale.op() == ScalarOp::RescaleOnce ? -2 : -1;
    if (!allWithin(*multipliers, leastNormalMultiplier, INT32_MAX) || !allWithin(*shifts, lowestShift, highestShift))
      return std::nullopt;
    return Lowering{seal(x[0]), leafOf(sealer_.apart(*multipliers, {{leastNormalMultiplier, INT32_MAX}})),
                    leafOf(sealer_.apart(*shifts, {{lowestShift, highestShift}}))};
  }

  Expr sealRescale(const Expr& part) {
    if (const std::optional<Lowering> lowering = asLowering(part))
      return part.withOperands({lowering->x, lowering->multiplier, lowering->shift});
    const std::vector<Expr>& x = part.operands();
    return part.withOperands({seal(x[0]), sealWithin(x[1], 0, INT32_MAX), sealWithin(x[2], lowestShift, 30)});
  }

  /// max(rescale_twice(x, m, s) + zero, low), in a form that needs no bounds on x. The last place is shifted out last,
  /// so that neither the rounding nor the zero point can overflow. A ReLU is known by having the zero point as `low`.
  std::optional<Expr> sealRequantization(const Expr& part) {
    const Expr& sum = part.operands()[0];
    const Expr& low = part.operands()[1];
    if (sum.op() != ScalarOp::Add || sum.operands()[0].op() != ScalarOp::RescaleTwice) return std::nullopt;
    const Expr& zero = sum.operands()[1];
    const std::optional<Lowering> lowering = valuesOf(zero) ? asLowering(sum.operands()[0]) : std::nullopt;
    if (!lowering) return std::nullopt;

    const bool rectifies = low.identity() == zero.identity();
    const Expr product = mulHigh(lowering->x, lowering->multiplier);
    const Expr halves = (rectifies ? max(product, 0) : product + (lowering->x >> 31)) >> (-1 - lowering->shift);
    const Expr result = (halves + (seal(zero) * 2 + 1)) >> 1;
    return max(result, rectifies ? lowestFor(zero) : seal(low));
  }

  /// Any limit that never bites will do. That of the result's type lets a processor saturate in one instruction.
  Expr lowestFor(const Expr& zero) const {
    const DType result = formula_.expr.dtype();
    const bool holds =
        isNarrowInteger(result) && allWithin(*valuesOf(zero), Scalar::lowest(result).integer(), INT32_MAX);
    return Scalar::lowest(holds ? result : DType::I32).to(DType::I32);
  }

  Rewriter& rewriter_;
  Sealer& sealer_;
  Formula formula_;
  bool hasScales_;
  std::unordered_map<const void*, Expr> sealed_;
};

}  // namespace

Formula sealedFormulaOf(const Node& node, Rewriter& rewriter, Sealer& sealer) {
  return FormulaSealer(node, rewriter, sealer).run();
}

}  // namespace ingot::passes
