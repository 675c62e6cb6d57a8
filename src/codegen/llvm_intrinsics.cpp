// The intrinsics for which LLVM, or the processor, has something better than the expansion.
#include <bit>

#include <fmt/core.h>
#include <llvm/IR/Operator.h>

#include "codegen/llvm_builder.h"
#include "kernels/lanes.h"
#include "kernels/scalar/cast.h"
#include "kernels/scalar/float_ops.h"
#include "kernels/scalar/integer_ops.h"
#include "kernels/scalar/lookup.h"

namespace ingot {
namespace {

Val flag(Val beside, bool value) { return constant(*beside.builder, Scalar::ofInteger(DType::Bool, value)); }
Val immediate(Val beside, int value) { return constant(*beside.builder, Scalar::ofInteger(DType::I32, value)); }

/// A packed subtraction leaves a flag for each lane, by which SEL picks.
Val packedExtreme(Val a, Val b, bool largest) {
  const std::string subtraction =
      fmt::format("llvm.arm.{}sub{}", isSignedInteger(a.dtype()) ? 's' : 'u', 8 * sizeOf(a.dtype()));
  const Val words = inPiecesOf(1, {reinterpret(a, DType::I32), reinterpret(b, DType::I32)}, [&](const Vals& x) {
    intrinsic(subtraction, x[0].type, x);
    return intrinsic("llvm.arm.sel", x[0].type, largest ? x : Vals{x[1], x[0]});
  });
  return reinterpret(words, a.dtype());
}

Val extremeInstruction(Val a, Val b, bool largest) {
  const Target& target = a.builder->target();
  if (isFloat(a.dtype())) {
    const bool keepsNan =
        target.architecture == Architecture::AArch64 || target.architecture == Architecture::WebAssembly;
    return keepsNan ? intrinsic(largest ? "llvm.maximum" : "llvm.minimum", a.type, {a, b}) : Val{};
  }
  const int packed = packedComparisonLanes(target, a.dtype());
  if (packed > 1 && a.lanes() % packed == 0) return packedExtreme(a, b, largest);
  return intrinsic(fmt::format("llvm.{}{}", isSignedInteger(a.dtype()) ? 's' : 'u', largest ? "max" : "min"), a.type,
                   {a, b});
}

Val saturatingCastInstruction(Val x, DType dtype) {
  // LLVM would take the vector apart.
  const bool isVectorOnX86 = x.builder->target().architecture == Architecture::X86 && x.lanes() > 1;
  if (isVectorOnX86 && (sizeOf(dtype) < 4 || dtype == DType::I32)) return {};
  if (sizeOf(dtype) >= 4) {
    return intrinsic(isSignedInteger(dtype) ? "llvm.fptosi.sat" : "llvm.fptoui.sat", {dtype, x.lanes()}, {x});
  }
  const Val wide = saturatingCastInstruction(x, DType::I32);
  return convert(integerClamp(wide, Scalar::lowest(dtype).integer(), Scalar::highest(dtype).integer()), dtype);
}

/// PMULDQ multiplies the lower halves of 64-bit lanes, so even and odd lanes take one each and a blend joins them.
Val mulHighEvenOdd(const Vals& factors) {
  const int lanes = factors[0].lanes();
  const auto roundedProducts = [&](int parity) {
    const auto widened = [&](Val x) {
      const Val pairs = reinterpret(pickLanes(x, lanes, [&](int lane) { return lane | parity; }), DType::I64);
      return (pairs << 32) >> 32;
    };
    return asUnsigned(widened(factors[0]) * widened(factors[1]) + (1 << 30));
  };
  const Val even = reinterpret(roundedProducts(0) >> 31, DType::I32);
  // LLVM would move the shift into a constant factor, which then no longer fits PMULDQ.
  const Val odd = reinterpret(even.builder->opaque(roundedProducts(1)) << 1, DType::I32);
  std::vector<int> picks(lanes);
  for (int lane = 0; lane < lanes; ++lane) picks[lane] = lane + lane % 2 * lanes;
  return even.builder->shuffle(even, odd, picks);
}

Val mulHighInstruction(const Vals& factors, bool maySaturate) {
  const Target& target = factors[0].builder->target();
  const int lanes = factors[0].lanes();
  if (lanes == 1) return {};
  if (target.has("sse4.1") && !maySaturate) {
    return inPiecesOf(lanes <= 4 ? 4 : target.lanes(DType::I32), factors, mulHighEvenOdd);
  }
  if (!target.has("mve") && !target.has("neon")) return {};
  const char* name = target.has("mve")                              ? "llvm.arm.mve.vqrdmulh"
                     : target.architecture == Architecture::AArch64 ? "llvm.aarch64.neon.sqrdmulh"
                                                                    : "llvm.arm.neon.vqrdmulh";
  return inPiecesOf(4, factors, [&](const Vals& x) { return intrinsic(name, x[0].type, x); });
}

/// SSAT or USAT, for a range whose length is a power of 2.
Val clampInstruction(Val x, int64_t low, int64_t high) {
  const Target& target = x.builder->target();
  if (x.type != ValType{DType::I32} || high <= low || !std::has_single_bit<uint64_t>(high - low + 1)) return {};
  const int64_t middle = low == 0 ? 0 : (low + high + 1) / 2;
  if (!target.has("thumb2") || (middle != 0 && !target.has("dsp"))) return {};
  const Val centered = intrinsic("llvm.ssub.sat", x.type, {x, like(x, middle)});
  const Val bits = like(x, std::bit_width<uint64_t>(high - low));
  return intrinsic(low == 0 ? "llvm.arm.usat" : "llvm.arm.ssat", x.type, {centered, bits}) + middle;
}

/// clamp(x >> places) to a signed type of `bits` bits. A saturating shift takes those to the top of each lane, and the
/// multiplier, which has less to do than the adder, brings them down. It needs no registers for the limits.
Val shiftAndClampOnHelium(Val x, Val places, int bits) {
  const Val no = immediate(x, 0);
  const Val raised =
      intrinsic("llvm.arm.mve.vshl.vector", x.type, {x, like(x, 32 - bits) - places, immediate(x, 1), no, no});
  return intrinsic("llvm.arm.mve.vqdmulh", x.type, {raised, like(x, 1 << (bits - 1))});
}

/// Helium's gather has as many lanes as offsets fit a register, and widens the elements to the offsets' size.
Val gatherOnHelium(Val table, int64_t size, Val index, DType result) {
  const int bytes = sizeOf(table.dtype());
  const int offsetBytes = size <= 256 && index.lanes() > 8 ? 1 : size <= 65536 && index.lanes() > 4 ? 2 : 4;
  const DType lane = unsignedIntegerOfSize(std::max(offsetBytes, bytes));
  const Val elements = inPiecesOf(16 / sizeOf(lane), {convert(index, lane)}, [&](const Vals& offsets) {
    const int shift = std::countr_zero(static_cast<unsigned>(bytes));
    return intrinsic("llvm.arm.mve.vldr.gather.offset", offsets[0].type,
                     {table, offsets[0], immediate(table, 8 * bytes), immediate(table, shift),
                      immediate(table, isSignedInteger(table.dtype()) && sizeOf(lane) > bytes ? 0 : 1)});
  });
  if (isInteger(table.dtype()) && isInteger(result) && sizeOf(result) == sizeOf(lane))
    return reinterpret(elements, result);
  return emitCast(reinterpret(convert(elements, unsignedIntegerOfSize(bytes)), table.dtype()), result);
}

/// In a table of 256 bytes. TBL takes its first quarter, and each TBX changes only the lanes that fall in its own.
Val lookUpOnNeon(Val table, Val index) {
  constexpr int lanes = 16;
  return inPiecesOf(lanes, {convert(index, DType::U8)}, [&](const Vals& bytes) {
    Val found;
    for (int first = 0; first < 256; first += 4 * lanes) {
      Vals operands = found ? Vals{found} : Vals{};
      for (int i = 0; i < 4; ++i) operands.push_back(load(table + (first + i * lanes), lanes));
      operands.push_back(bytes[0] - first);
      found = intrinsic(found ? "llvm.aarch64.neon.tbx4" : "llvm.aarch64.neon.tbl4", {table.dtype(), lanes}, operands);
    }
    return found;
  });
}

}  // namespace

Val LlvmBuilder::instruction(Intrinsic op, DType result, const Vals& operands) {
  const Val x = operands.front();
  const auto named = [&](const char* name, bool exists = true) {
    return exists ? intrinsic(name, x.type, operands) : Val{};
  };
  const bool hasHalves = target_.has("mclass") && target_.has("dsp") && x.lanes() == 1;
  switch (op) {
    case Intrinsic::Min:
    case Intrinsic::Max: return extremeInstruction(x, operands[1], op == Intrinsic::Max);
    case Intrinsic::Abs:
      return isFloat(result) ? named("llvm.fabs") : intrinsic("llvm.abs", x.type, {x, flag(x, false)});
    case Intrinsic::MultiplyAdd: return named("llvm.fmuladd");
    case Intrinsic::CopySign: return named("llvm.copysign");
    case Intrinsic::Floor: return named("llvm.floor", hasRoundingInstructions(target_, result));
    case Intrinsic::Ceil: return named("llvm.ceil", hasRoundingInstructions(target_, result));
    case Intrinsic::RoundEven: return named("llvm.roundeven", hasRoundingInstructions(target_, result));
    case Intrinsic::Sqrt: return named("llvm.sqrt", target_.hasFloatUnit(result));
    case Intrinsic::SaturatingCast: return saturatingCastInstruction(x, result);
    case Intrinsic::CountLeadingZeros: return intrinsic("llvm.ctlz", x.type, {x, flag(x, false)});
    case Intrinsic::CountTrailingZeros: return intrinsic("llvm.cttz", x.type, {x, flag(x, true)});
    case Intrinsic::FunnelShiftLeft: return named("llvm.fshl");
    case Intrinsic::MulHigh:
    case Intrinsic::MulHighInRange: return mulHighInstruction(operands, op == Intrinsic::MulHigh);
    case Intrinsic::Clamp: {
      const int64_t low = *knownInteger(operands[1]);
      const int64_t high = *knownInteger(operands[2]);
      const auto* shift = llvm::dyn_cast<llvm::AShrOperator>(unwrap(x));
      const bool narrows = low == -high - 1 && (high == INT8_MAX || high == INT16_MAX);
      if (!target_.has("mve") || x.type != ValType{DType::I32, 4} || !shift || !narrows)
        return clampInstruction(x, low, high);
      return shiftAndClampOnHelium(wrap(shift->getOperand(0), x.type), wrap(shift->getOperand(1), x.type),
                                   high == INT8_MAX ? 8 : 16);
    }
    case Intrinsic::DualMultiplyAdd: return named("llvm.arm.smlad", hasHalves);
    case Intrinsic::SignedEvenBytes: return named("llvm.arm.sxtb16", hasHalves);
    case Intrinsic::UnsignedEvenBytes: return named("llvm.arm.uxtb16", hasHalves);
    case Intrinsic::AddHalves: return named("llvm.arm.sadd16", hasHalves);
    case Intrinsic::SubtractHalves: return named("llvm.arm.ssub16", hasHalves);
    case Intrinsic::AnyLane: return intrinsic("llvm.vector.reduce.or", {DType::Bool}, operands);
    case Intrinsic::Lookup:
      if (operands[1].lanes() >= 8 && shufflesBytes(target_, {x.dtype(), {*knownInteger(operands[2])}}))
        return emitCast(lookUpOnNeon(x, operands[1]), result);
      if (!target_.has("mve") || operands[1].lanes() <= 2 || sizeOf(x.dtype()) > 4) return {};
      return gatherOnHelium(x, *knownInteger(operands[2]), operands[1], result);
  }
  return {};
}

void LlvmBuilder::assume(Val condition) { namedIntrinsic("llvm.assume", {}, {&condition, 1}); }

void LlvmBuilder::prefetch(Val pointer) {
  // To be read, as data, from the second cache level.
  namedIntrinsic("llvm.prefetch", {},
                 Vals{pointer, immediate(pointer, 0), immediate(pointer, 2), immediate(pointer, 1)});
}

}  // namespace ingot
