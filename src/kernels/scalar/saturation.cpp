#include "kernels/scalar/saturation.h"

#include <bit>
#include <cmath>

#include "kernels/scalar/float_ops.h"
#include "kernels/scalar/functions.h"
#include "kernels/scalar/integer_ops.h"

namespace ingot {
namespace {

bool hasLiteralOperand(const Expr& x, ScalarOp op) { return x.op() == op && x.operands()[1].op() == ScalarOp::Literal; }

/// round_even(x) + literal for sums below 2^21 in size. Any other sum stays large and keeps its sign.
Expr roundedByShifter(const Expr& sum) {
  const bool hasOffset = hasLiteralOperand(sum, ScalarOp::Add);
  const Expr& rounded = hasOffset ? sum.operands()[0] : sum;
  const double offset = hasOffset ? sum.operands()[1].literal().real() : 0;
  if (rounded.op() != ScalarOp::RoundEven || offset != std::floor(offset) || std::abs(offset) > 0x1p16) return sum;
  return rounded.operands()[0] + roundingShifter - (roundingShifter - offset);
}

}  // namespace

std::optional<Clamp> matchClamp(const Expr& expr) {
  if (!hasLiteralOperand(expr, ScalarOp::Min) || !hasLiteralOperand(expr.operands()[0], ScalarOp::Max))
    return std::nullopt;
  const std::vector<Expr>& inner = expr.operands()[0].operands();
  return Clamp{inner[0], inner[1].literal(), expr.operands()[1].literal()};
}

// Left alone, LLVM moves a zero point's addition out of the clamp, and no longer finds the instruction.
Val emitSaturation(Val x, const Clamp& clamp) {
  if (x.dtype() != DType::I32) return {};
  CodeBuilder& code = *x.builder;
  const Target& target = code.target();
  const int64_t low = clamp.low.integer();
  const int64_t high = clamp.high.integer();
  if (high <= low || !std::has_single_bit(static_cast<uint64_t>(high - low + 1))) return {};
  const int bits = std::bit_width(static_cast<uint64_t>(high - low));
  const int64_t middle = low == 0 ? 0 : (low + high + 1) / 2;
  if (x.lanes() == 1 && target.has("thumb2") && (middle == 0 || target.has("dsp"))) {
    const Val centered = intrinsic("llvm.ssub.sat", x.type, {x, like(x, middle)});
    return intrinsic(low == 0 ? "llvm.arm.usat" : "llvm.arm.ssat", x.type, {centered, like(x, bits)}) + middle;
  }
  const bool packs = x.lanes() % target.lanes(DType::I32) == 0 && x.lanes() > 1 && !target.isMicrocontroller();
  const bool addsLiteral = hasLiteralOperand(clamp.x, ScalarOp::Add) || hasLiteralOperand(clamp.x, ScalarOp::Sub);
  return packs && addsLiteral && middle == 0 && (bits == 8 || bits == 16) ? integerClamp(code.opaque(x), low, high)
                                                                          : Val{};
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
