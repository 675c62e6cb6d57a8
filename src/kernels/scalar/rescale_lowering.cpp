#include "kernels/scalar/rescale_lowering.h"

#include <bit>
#include <unordered_map>
#include <vector>

#include "kernels/scalar/matching.h"

namespace ingot {
namespace {

Expr int32(int64_t value) { return Scalar::ofInteger(DType::I32, value); }

std::optional<int64_t> integerLiteral(const Expr& x) {
  if (x.op() != ScalarOp::Literal || !isInteger(x.dtype())) return std::nullopt;
  return x.literal().integer();
}

int knownTrailingZeros(const Expr& x) {
  if (const auto amount = rightLiteral(x, ScalarOp::ShiftLeft)) return std::clamp<int64_t>(*amount, 0, 31);
  if (const auto factor = rightLiteral(x, ScalarOp::Mul)) return std::countr_zero(static_cast<uint32_t>(*factor));
  return 0;
}

/// x * y / 2^32, rounded, plus an addend: the upper word of one 64-bit multiply-add, such as SMMLAR.
Expr upperWordPlus(const Expr& x, const Expr& y, const Expr& addend) {
  const Expr rounding = (cast(DType::I64, addend) << 32) | (int64_t{1} << 31);
  return cast(DType::I32, (cast(DType::I64, x) * cast(DType::I64, y) + rounding) >> 32);
}

/// mul_high(x, m) + addend. Needs |x| < 2^30.
Expr mulHighByUpperWord(const Expr& x, const Expr& multiplier, const Expr& addend) {
  return upperWordPlus(x << 1, multiplier, addend);
}

/// mul_high(x, m) in the same way for any x, if m >= 2^30. Twice m is then 2^32 more than it seems as an int32.
Expr mulHighOfNormal(const Expr& x, const Expr& multiplier) {
  const Expr wide = cast(DType::I64, x);
  return cast(DType::I32, (wide * cast(DType::I64, multiplier << 1) + ((wide << 32) | (int64_t{1} << 31))) >> 32);
}

bool lacksLongMultiply(const Target& target) {
  return target.architecture == Architecture::Arm && !target.has("thumb2") && target.lanes(DType::I32) == 1;
}

/// x * m as upper * 2^32 + middle * 2^16 and a rest below 2^16, from four 16-bit products. Needs |x| < 2^29 and m >= 0.
/// That spares the carries of the general form, and the halves of a constant multiplier are computed in advance.
std::pair<Expr, Expr> productByHalves(const Expr& x, const Expr& multiplier) {
  const Expr low = cast(DType::I32, cast(DType::I16, x));
  const Expr high = (x - low) >> 16;
  const Expr multiplierLow = cast(DType::I32, cast(DType::U16, multiplier));
  const Expr multiplierHigh = cast(DType::I32, cast(DType::U16, multiplier >> 16));
  return {high * multiplierHigh, high * multiplierLow + low * multiplierHigh + ((low * multiplierLow) >> 16)};
}

Expr smallMulHighByHalves(const Expr& x, const Expr& multiplier) {
  const auto [upper, middle] = productByHalves(x, multiplier);
  return (upper << 1) + (((middle >> 14) + 1) >> 1);
}

/// x * m >> 32 for any x and m, with the carries.
Expr upperWordByHalves(const Expr& x, const Expr& multiplier) {
  const Expr lowest = cast(DType::I32, cast(DType::U32, (x & 0xffff) * (multiplier & 0xffff)) >> 16);
  const Expr first = (x >> 16) * (multiplier & 0xffff) + lowest;
  const Expr second = (x & 0xffff) * (multiplier >> 16) + (first & 0xffff);
  return (x >> 16) * (multiplier >> 16) + (first >> 16) + (second >> 16);
}

/// x * m / 2^31, rounded down to a few places after the binary point.
struct FineProduct {
  Expr value;
  int places = 0;
};

/// For scalar cores without a rounding multiply, if x is small enough. Needs m >= 0.
std::optional<FineProduct> fineProduct(const Expr& x, const Expr& multiplier, int64_t magnitude, const Target& target) {
  if (!target.core().inOrder || target.lanes(DType::I32) > 1 || target.has("dsp")) return std::nullopt;
  if (target.architecture != Architecture::Arm || target.has("thumb2")) {
    if (magnitude >= 1 << 29) return std::nullopt;
    return FineProduct{cast(DType::I32, (cast(DType::I64, x << 2) * cast(DType::I64, multiplier)) >> 32), 1};
  }
  if (magnitude >= 1 << 20) return std::nullopt;
  // Without a long multiply, x is taken whole, times each 11 bits of m.
  const auto times = [&](int place) { return x * cast(DType::I32, cast(DType::U16, (multiplier >> place) & 0x7ff)); };
  return FineProduct{times(22) + ((times(11) + (times(0) >> 11)) >> 11), 9};
}

class RescaleLowering {
 public:
  RescaleLowering(std::span<const std::optional<Interval>> arguments, const Target& target, bool sharesCode)
      : arguments_(arguments), target_(target), sharesCode_(sharesCode) {}

  Expr lower(const Expr& x) {
    if (const auto found = lowered_.find(x.identity()); found != lowered_.end()) return found->second;
    return lowered_.emplace(x.identity(), lowerOnce(x)).first->second;
  }

 private:
  Expr lowerOnce(const Expr& x) {
    if (const auto floor = rightLiteral(x, ScalarOp::Max)) {
      if (auto expanded = expandSum(x.operands()[0], floor)) return max(*expanded, x.operands()[1]);
    }
    if (auto expanded = expandSum(x, std::nullopt)) return *expanded;
    if (x.op() == ScalarOp::MulHigh && suitsNormalForm(x.operands()[1]))
      return mulHighOfNormal(lower(x.operands()[0]), x.operands()[1]);
    if (x.operands().empty()) return x;
    std::vector<Expr> operands;
    for (const Expr& operand : x.operands()) operands.push_back(lower(operand));
    return x.withOperands(std::move(operands));
  }

  bool suitsNormalForm(const Expr& multiplier) const {
    const bool isLoaded = multiplier.op() == ScalarOp::Argument || multiplier.isSealedLiteral();
    return target_.lanes(DType::I32) == 1 && !lacksLongMultiply(target_) && isLoaded &&
           bounds(multiplier).low >= 1 << 30;
  }

  /// A rescale, perhaps plus a literal, of which only values above `floor` matter.
  std::optional<Expr> expandSum(const Expr& sum, std::optional<int64_t> floor) {
    const std::optional<int64_t> zero = rightLiteral(sum, ScalarOp::Add);
    const Expr& rescale = zero ? sum.operands()[0] : sum;
    if (rescale.op() == ScalarOp::RescaleOnce && bounds(rescale.operands()[2]).within({-31, -2}))
      return expandSingleRounding(rescale, zero.value_or(0));
    if (rescale.op() != ScalarOp::RescaleTwice) return std::nullopt;
    return expand(rescale, zero.value_or(0), floor && *floor >= zero.value_or(0));
  }

  std::optional<Expr> expand(const Expr& rescale, int64_t zero, bool negativesAreClamped) {
    const Expr& source = rescale.operands()[0];
    const Expr multiplier = lower(rescale.operands()[1]);
    const Expr shift = lower(rescale.operands()[2]);
    const Interval shifts = bounds(shift);
    if (!shifts.within({-31, 30}) || bounds(multiplier).low < 0) return std::nullopt;

    const int64_t mostRight = std::max<int64_t>(-shifts.low, 0);
    const int64_t magnitude = bounds(source).magnitude() << std::max<int64_t>(shifts.high, 0);
    const int64_t room = INT32_MAX - 1 - magnitude - (int64_t{1} << mostRight >> 1);
    if (room < std::abs(zero)) return std::nullopt;

    const Expr x = shifts.high > 0 ? lower(source) << max(shift, 0) : lower(source);
    const Expr right = max(-shift, 0);
    if (integerLiteral(multiplier) == 1 << 30 && knownTrailingZeros(source) > mostRight)
      return (x >> (right + 1)) + zero;
    if (mostRight == 0) return mulHighPlus(x, multiplier, int32(zero), magnitude);

    const bool zeroJoins = std::abs(zero) << mostRight <= room;
    const int64_t joined = zeroJoins ? zero : 0;
    const bool hasNegatives = !negativesAreClamped && bounds(source).low < 0;
    if (savesFlashOn(right) && target_.has("dsp") && shifts.high <= -2 && magnitude < 1 << 30) {
      // The shift, its rounding and the zero point are one more SMMLAR.
      const Expr high = mulHighByUpperWord(x, multiplier, hasNegatives ? x >> 31 : int32(0));
      return upperWordPlus(high, int32(1) << (32 - right), int32(zero));
    }
    if (auto shared = withSharedShift(x, multiplier, right, magnitude, zero, hasNegatives)) return shared;
    const Expr lessForNegatives = shifts.high < 0 ? x >> 31 : (x >> 31) & -min(right, 1);

    // One addition and one shift then do both roundings.
    const std::optional<FineProduct> fine = fineProduct(x, multiplier, magnitude, target_);
    if (fine && mostRight + fine->places < 30 && (std::abs(zero) + 1) << (mostRight + fine->places) < 1 << 30) {
      const auto [addend, amount] = roundingShift(right, fine->places, joined);
      Expr sum = fine->value + (addend + (1 << (fine->places - 1)));
      if (hasNegatives) sum = sum + (lessForNegatives << fine->places);
      return zeroJoins ? sum >> amount : (sum >> amount) + zero;
    }
    const auto [addend, amount] = roundingShift(right, 0, joined);
    Expr sum = mulHighPlus(x, multiplier, addend, magnitude);
    if (hasNegatives) sum = sum + lessForNegatives;
    return zeroJoins ? sum >> amount : (sum >> amount) + zero;
  }

  /// Whether to choose a form with at most two words of constants for a channel. On Helium each would cost time.
  bool savesFlashOn(const Expr& right) const {
    return !sharesCode_ && right.op() != ScalarOp::Literal && target_.core().runsFromFlash &&
           target_.lanes(DType::I32) == 1 && bounds(right).low >= 1;
  }

  /// Each channel is raised by a factor of its own, so that all share the last shift, which a saturation does for
  /// nothing. The factor's quarter is the half of the first rounding.
  std::optional<Expr> withSharedShift(const Expr& x, const Expr& multiplier, const Expr& right, int64_t magnitude,
                                      int64_t zero, bool hasNegatives) const {
    const auto [least, most] = bounds(right);
    if (!savesFlashOn(right) || lacksLongMultiply(target_) || most - least > 13 ||
        magnitude << (most - least + 2) > INT32_MAX || (std::abs(zero) + 1) << (most + 1) >= 1 << 30) {
      return std::nullopt;
    }
    const Expr factor = cast(DType::I32, cast(DType::U16, int32(4) << (int32(most) - right)));
    const Expr addend = (factor >> 2) + int32((2 * zero + 1) << most);
    const Expr sum = cast(DType::I32, (cast(DType::I64, x * factor) * cast(DType::I64, multiplier)) >> 32) + addend;
    return (hasNegatives ? sum - (((x >> 31) & factor) >> 1) : sum) >> (most + 1);
  }

  /// For a sum with `places` more fraction bits than `right`: what to add for the rounding and the zero point, and how
  /// far to shift then.
  std::pair<Expr, Expr> roundingShift(const Expr& right, int places, int64_t zero) const {
    if (savesFlashOn(right)) {
      const Expr stored = cast(DType::I32, cast(DType::U8, right + (places - 1)));
      return {int32(2 * zero + 1) << stored, stored + 1};
    }
    const Expr half = min(right, 1) << max(right - 1, 0);
    return {(half + (int32(zero) << right)) << places, places == 0 ? asStored(right) : right + places};
  }

  /// Helium shifts and clamps to a byte by way of a shift to the left, whose amount is then stored ready.
  Expr asStored(const Expr& right) const {
    return target_.has("mve") ? int32(24) - cast(DType::I32, cast(DType::I8, int32(24) - right)) : right;
  }

  /// With a shift of two places or more, the product's lower word cannot matter.
  Expr expandSingleRounding(const Expr& rescale, int64_t zero) {
    const Expr x = lower(rescale.operands()[0]);
    const Expr multiplier = lower(rescale.operands()[1]);
    Expr right = -lower(rescale.operands()[2]) - 1;
    int64_t mostRight = bounds(right).high;
    Expr product = cast(DType::I32, (cast(DType::I64, x) * cast(DType::I64, multiplier)) >> 32);
    if (lacksLongMultiply(target_)) {
      const int64_t magnitude = bounds(multiplier).low < 0 ? INT32_MAX : bounds(rescale.operands()[0]).magnitude();
      const std::optional<FineProduct> fine = fineProduct(x, multiplier, magnitude, target_);
      if (fine && mostRight + fine->places < 29) {
        product = fine->value;
        right = right + (fine->places + 1);
        mostRight += fine->places + 1;
      } else if (magnitude < 1 << 29) {
        const auto [upper, middle] = productByHalves(x, multiplier);
        product = upper + (middle >> 16);
      } else {
        product = upperWordByHalves(x, multiplier);
      }
    }
    const Expr half = int32(1) << (right - 1);
    const bool zeroJoins = (std::abs(zero) + 1) << mostRight < 1 << 30;
    return zeroJoins ? (product + (half + (int32(zero) << right))) >> right : ((product + half) >> right) + zero;
  }

  Expr mulHighPlus(const Expr& x, const Expr& multiplier, const Expr& addend, int64_t magnitude) const {
    if (const std::optional<FineProduct> fine = fineProduct(x, multiplier, magnitude, target_))
      return ((fine->value + (1 << (fine->places - 1))) >> fine->places) + addend;
    if (target_.lanes(DType::I32) == 1) {
      if (lacksLongMultiply(target_) && magnitude < 1 << 29) return smallMulHighByHalves(x, multiplier) + addend;
      if (magnitude < 1 << 30) return mulHighByUpperWord(x, multiplier, addend);
    }
    return mulHigh(x, multiplier) + addend;
  }

  Interval bounds(const Expr& x) const { return *boundsOf(x, arguments_); }

  std::span<const std::optional<Interval>> arguments_;
  const Target& target_;
  bool sharesCode_;
  std::unordered_map<const void*, Expr> lowered_;
};

}  // namespace

Expr lowerRescales(const Expr& root, std::span<const std::optional<Interval>> arguments, const Target& target,
                   bool sharesCode) {
  return RescaleLowering(arguments, target, sharesCode).lower(root);
}

}  // namespace ingot
