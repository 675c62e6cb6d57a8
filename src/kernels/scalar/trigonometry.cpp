#include <array>
#include <cmath>
#include <numbers>

#include "kernels/lanes.h"
#include "kernels/scalar/float_ops.h"
#include "kernels/scalar/functions.h"
#include "kernels/scalar/integer_ops.h"

namespace ingot {
namespace {

/// An angle as quarters * pi / 2 + rest. Only the last two bits of `quarters` count.
struct Angle {
  Val quarters;
  Val rest;
};

constexpr double largestSmallAngle = 4096;

/// Takes off pi / 2 in parts of 12 bits, whose multiples are exact.
Angle reduceSmall(Val x) {
  const Val shifted = multiplyAdd(x, 2 / std::numbers::pi, roundingShifter);
  const Val n = shifted - roundingShifter;
  Val rest = x;
  for (const double part : {0x1.922p0, -0x1.2aep-18, -0x1.deap-31, 0x1.184698p-44}) rest = multiplyAdd(n, -part, rest);
  return {asSigned(shifted), rest};
}

/// Multiplies the significand by the 96 bits of 2 / pi that neither make whole turns nor vanish.
Angle reduceLarge(Val x) {
  static constexpr std::array<uint32_t, 8> twoOverPi{0,          0xa2f9836e, 0x4e441529, 0xfc2757d1,
                                                     0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};
  const Val bits = asUnsigned(x);
  const Val skipped = (bits >> 23) - 120;
  Vals words;
  for (int i = 0; i < 4; ++i) {
    Val word = like(bits, twoOverPi[i]);
    for (int ahead = 1; ahead <= 4; ++ahead) word = select(skipped < 32 * ahead, word, twoOverPi[i + ahead]);
    words.push_back(word);
  }
  const Val significand = convert((bits & 0x7fffff) | 0x800000, DType::U64);
  const auto product = [&](int i) {
    return convert(intrinsic(Intrinsic::FunnelShiftLeft, {words[i], words[i + 1], skipped}), DType::U64) * significand;
  };
  // In units of 2^-62 quarters.
  const Val turn = (product(0) << 32) + product(1) + (product(2) >> 32);
  const Val quarters = (turn + (int64_t{1} << 61)) >> 62;
  const Val rest = asSigned(turn - (quarters << 62));
  const auto part = [&](Val piece) { return convert(convert(piece, DType::I32), DType::F32); };
  const Val size = integerAbs(rest);
  const Val fraction =
      part(size >> 38) * 0x1p-24 + (part((size >> 14) & 0xffffff) * 0x1p-48 + part(size & 0x3fff) * 0x1p-62);
  const Val radians = multiplyAdd(fraction, std::numbers::pi / 2 - 1, fraction);
  return {convert(quarters, DType::I32), select(x < INFINITY, select(rest < 0, floatNeg(radians), radians), NAN)};
}

/// For x >= 0 or NaN.
Angle reduce(Val x) {
  const Angle small = reduceSmall(x);
  const Val isLarge = x > largestSmallAngle;
  const Vals angle = x.builder->branch(
      anyLane(isLarge),
      [&]() -> Vals {
        const Angle large = reduceLarge(x);
        return {select(isLarge, large.quarters, small.quarters), select(isLarge, large.rest, small.rest)};
      },
      [&] { return Vals{small.quarters, small.rest}; });
  return {angle[0], angle[1]};
}

/// `sign` is an int32 whose top bit flips the result.
Val sineOf(Val quarters, Val rest, Val sign) {
  const Val square = rest * rest;
  const Val sine = multiplyAdd(rest * square, polynomial(square, {-0.166666552, 0.00833215751, -0.000195147848}), rest);
  const Val cosine = polynomial(square, {1, -0.5, 0.0416666195, -0.0013886675, 2.43829199e-05});
  const Val value = select(equal(quarters & 1, 0), sine, cosine);
  return reinterpret(asSigned(value) ^ (((quarters << 30) ^ sign) & INT32_MIN), DType::F32);
}

}  // namespace

Val inlineSin(Val x) {
  const auto [quarters, rest] = reduce(floatAbs(x));
  return sineOf(quarters, rest, asSigned(x));
}

Val inlineCos(Val x) {
  const auto [quarters, rest] = reduce(floatAbs(x));
  return sineOf(quarters + 1, rest, like(quarters, 0));
}

}  // namespace ingot
