#include "kernels/scalar/saturation.h"

#include <cmath>

#include "kernels/scalar/float_ops.h"
#include "kernels/scalar/functions.h"

namespace ingot {
namespace {

/// round_even(x) + literal for sums below 2^21 in size. Any other sum stays large and keeps its sign.
Expr roundedByShifter(const Expr& sum) {
  const bool hasOffset = hasLiteralOperand(sum, ScalarOp::Add);
  const Expr& rounded = hasOffset ? sum.operands()[0] : sum;
  const double offset = hasOffset ? sum.operands()[1].literal().real() : 0;
  if (rounded.op() != ScalarOp::RoundEven || offset != std::floor(offset) || std::abs(offset) > 0x1p16) return sum;
  return rounded.operands()[0] + roundingShifter - (roundingShifter - offset);
}

/// For a core that must branch to choose: one test, where the two limits would take two.
Val saturatedToUnsignedByte(Val x) {
  CodeBuilder& code = *x.builder;
  return code.branch(
      asUnsigned(x) <= 255, [&] { return Vals{x}; }, [&] { return Vals{((code.opaque(x) >> 31) ^ -1) & 255}; })[0];
}

}  // namespace

Expr mergeClamps(const Expr& root) {
  return transform(root, [](const Expr& part) {
    const std::optional<Clamp> outer = part.dtype() == DType::I32 ? matchClamp(part) : std::nullopt;
    const std::optional<Clamp> inner = outer ? matchClamp(outer->x) : std::nullopt;
    if (!inner) return part;
    return clamp(inner->x, clamp(inner->low, outer->low, outer->high), clamp(inner->high, outer->low, outer->high));
  });
}

// Left alone, LLVM moves a zero point's addition out of the clamp, and no longer finds the instruction.
Val emitSaturation(Val x, const Clamp& clamp) {
  if (x.dtype() != DType::I32) return {};
  CodeBuilder& code = *x.builder;
  const Target& target = code.target();
  const int64_t low = clamp.low.integer();
  const int64_t count = clamp.high.integer() - low + 1;
  const bool packs = x.lanes() % target.lanes(DType::I32) == 0 && x.lanes() > 1 && !target.core().inOrder;
  const bool addsLiteral = hasLiteralOperand(clamp.x, ScalarOp::Add) || hasLiteralOperand(clamp.x, ScalarOp::Sub);
  const bool narrows = (count == 1 << 8 || count == 1 << 16) && (low == 0 || low == -count / 2);
  if (low == 0 && count == 1 << 8 && x.lanes() == 1 && target.isThumb1()) return saturatedToUnsignedByte(x);
  return intrinsic(Intrinsic::Clamp, {packs && addsLiteral && narrows ? code.opaque(x) : x, constant(code, clamp.low),
                                      constant(code, clamp.high)});
}

Expr cheapenQuantization(const Expr& root, const Target& target) {
  return transform(root, [&](const Expr& part) {
    const DType dtype = part.dtype();
    if (part.op() != ScalarOp::Cast || !isInteger(dtype) || sizeOf(dtype) > 2) return part;
    Expr x = part.operands()[0];
    if (x.dtype() != DType::F32) return part;
    // The cast is monotonic and takes NaN to 0, so limits on either side of 0 may follow it.
    std::optional<Clamp> limits = matchClamp(x);
    const bool surroundZero = limits && limits->low.real() <= 0 && limits->high.real() >= 0;
    if (!surroundZero) limits.reset();
    if (limits) x = limits->x;
    if (!hasRoundingInstructions(target, DType::F32)) x = roundedByShifter(x);
    if (!limits) return cast(dtype, x);
    const Scalar low = limits->low.to(dtype);
    const Scalar high = limits->high.to(dtype);
    if (low == Scalar::lowest(dtype) && high == Scalar::highest(dtype)) return cast(dtype, x);
    return cast(dtype, clamp(cast(DType::I32, x), low.to(DType::I32), high.to(DType::I32)));
  });
}

}  // namespace ingot
