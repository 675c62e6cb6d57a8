#include "kernels/scalar/soft_quantization.h"

#include <bit>
#include <cmath>
#include <optional>

#include "kernels/scalar/matching.h"

namespace ingot {
namespace {

constexpr int fractionBits = 23;
constexpr int32_t leadingOne = 1 << fractionBits;

struct Division {
  Expr dividend;
  float divisor;
};

/// A product with a power of 2 is one too.
std::optional<Division> matchDivision(const Expr& x) {
  const bool divides = x.op() == ScalarOp::Div;
  if ((!divides && x.op() != ScalarOp::Mul) || x.dtype() != DType::F32 || x.operands()[1].op() != ScalarOp::Literal)
    return std::nullopt;
  const double literal = x.operands()[1].literal().real();
  const bool isModerate = literal > 0x1p-100 && literal < 0x1p100;
  if (!isModerate || (!divides && std::exp2(std::ilogb(literal)) != literal)) return std::nullopt;
  return Division{x.operands()[0], static_cast<float>(divides ? literal : 1 / literal)};
}

/// The size of a quotient, held between 1/2 and 2^bits. As a float32, it is above or below `whole` if `excess` is
/// beyond `slack` on that side, and otherwise equals it.
struct Quotient {
  Expr whole;
  Expr excess;
  Expr slack;
};

Quotient divideSizes(const Expr& dividendBits, float divisor, int bits) {
  const auto divisorBits = std::bit_cast<int32_t>(divisor);
  const int32_t divisorDigits = (divisorBits & (leadingOne - 1)) | leadingOne;
  const Expr size = clamp(dividendBits & INT32_MAX, divisorBits - leadingOne, divisorBits + bits * leadingOne);
  const Expr digits = (size & (leadingOne - 1)) | leadingOne;
  // Twice the quotient is (digits << places) / divisorDigits. An estimate will do, since the remainder is exact.
  const Expr places = (size >> fractionBits) - ((divisorBits >> fractionBits) - 1);
  const Expr halves = bits <= 11 ? ((digits >> 9) * std::llround(0x1p39 / divisorDigits)) >> (30 - places)
                                 : mulHigh(digits << 6, std::llround(0x1p53 / divisorDigits)) >> (28 - places);
  const Expr whole = (halves + 1) >> 1;
  // The slack is half of the quotient's last place.
  const Expr exponent = (size - divisorBits) >> fractionBits;
  return {whole, (digits << places) - whole * (2 * divisorDigits), divisorDigits >> (fractionBits - exponent)};
}

Expr withSignFrom(const Expr& size, const Expr& floatBits) { return (size ^ (floatBits >> 31)) - (floatBits >> 31); }

Expr zeroForNan(const Expr& x, const Expr& floatBits) { return select((floatBits & INT32_MAX) > 0x7f800000, 0, x); }

/// clamp(int32(x / literal), low, high)
std::optional<Expr> softTruncation(const Expr& part) {
  const std::optional<Clamp> limits = part.dtype() == DType::I32 ? matchClamp(part) : std::nullopt;
  if (!limits || limits->x.op() != ScalarOp::Cast) return std::nullopt;
  const std::optional<Division> division = matchDivision(limits->x.operands()[0]);
  const int bits = std::bit_width<uint64_t>(std::max({-limits->low.integer(), limits->high.integer(), int64_t{1}}) - 1);
  if (!division || bits > 18) return std::nullopt;
  const Expr x = bitcast(DType::I32, division->dividend);
  const auto [whole, excess, slack] = divideSizes(x, division->divisor, bits);
  return clamp(zeroForNan(withSignFrom(whole + ((excess + slack) >> 31), x), x), limits->low, limits->high);
}

/// int8(clamp(round_even(x / literal) + zero, low, high)), where the clamp and the zero point may be missing.
std::optional<Expr> softRounding(const Expr& part) {
  const DType dtype = part.dtype();
  if (part.op() != ScalarOp::Cast || !isInteger(dtype) || sizeOf(dtype) > 2) return std::nullopt;
  const Scalar lowest = Scalar::lowest(dtype);
  const Scalar highest = Scalar::highest(dtype);
  const auto [sum, low, high] = matchClamp(part.operands()[0]).value_or(Clamp{part.operands()[0], lowest, highest});
  const bool hasZero = hasLiteralOperand(sum, ScalarOp::Add);
  const Scalar zero = hasZero ? sum.operands()[1].literal() : Scalar();
  const Expr& rounded = hasZero ? sum.operands()[0] : sum;
  if (rounded.op() != ScalarOp::RoundEven || zero.to(dtype).real() != zero.real() || !(low.real() <= high.real()))
    return std::nullopt;
  const std::optional<Division> division = matchDivision(rounded.operands()[0]);
  if (!division) return std::nullopt;

  const Expr x = bitcast(DType::I32, division->dividend);
  const auto [halves, excess, slack] = divideSizes(x, division->divisor / 2, 8 * sizeOf(dtype) + 1);
  // A tie goes up if the number below it is odd.
  const Expr minusOneIfUp = ((slack ^ ((halves << 30) >> 31)) - excess) >> 31;
  const Expr stored = withSignFrom((halves - minusOneIfUp) >> 1, x) + zero.integer();
  return cast(dtype, zeroForNan(clamp(stored, low.to(dtype).integer(), high.to(dtype).integer()), x));
}

}  // namespace

Expr withSoftQuantization(const Expr& root) {
  return transform(root,
                   [](const Expr& part) { return softRounding(part).value_or(softTruncation(part).value_or(part)); });
}

}  // namespace ingot
