#include "kernels/scalar/cast.h"

#include "kernels/scalar/float_ops.h"
#include "kernels/scalar/integer_ops.h"

namespace ingot {
namespace {

// Toolchains disagree on the names of the float16 helpers, so without an instruction the conversions are inline.
bool convertsFloat16(const Target& target) {
  return (target.architecture == Architecture::AArch64 && target.has("neon")) || target.has("f16c") ||
         (target.architecture == Architecture::Arm && target.has("fp16"));
}

/// The difference between the two types' exponent biases, at float32's exponent.
constexpr int32_t rebias = (127 - 15) << 23;

Val widenFloat16(Val x) {
  if (convertsFloat16(x.builder->target())) return convert(x, DType::F32);
  const Val bits = convert(asUnsigned(x), DType::I32);
  const Val size = bits & 0x7fff;
  const Val normal = (size << 13) + select(size >= 0x7c00, like(size, 2 * rebias), rebias);
  const Val denormal = asSigned(convert(size, DType::F32) * 0x1p-24);
  return reinterpret(select(size < 0x400, denormal, normal) | ((bits & 0x8000) << 16), DType::F32);
}

Val narrowToFloat16(Val x) {
  if (convertsFloat16(x.builder->target())) return convert(x, DType::F16);
  const Val size = asSigned(x) & INT32_MAX;
  const Val normal = integerMin((size - rebias + 0xfff + ((size >> 13) & 1)) >> 13, like(size, 0x7c00));
  // The last bit of 0.5 is worth as much as a denormal's, so the addition does the rounding.
  const Val denormal = asSigned(reinterpret(size, DType::F32) + 0.5) - 0x3f000000;
  const Val result = select(size > 0x7f800000, like(size, 0x7e00), select(size < 0x38800000, denormal, normal));
  return reinterpret(convert(result | ((asSigned(x) >> 16) & 0x8000), DType::U16), DType::F16);
}

/// An inexact result gets an odd last bit, so that rounding it once more equals rounding `x` once.
Val roundToOddFloat32(Val x) {
  const Val nearest = convert(x, DType::F32);
  const Val back = convert(nearest, DType::F64);
  const Val truncated = asSigned(nearest) - convert(floatAbs(back) > floatAbs(x), DType::I32);
  return reinterpret(truncated | convert(notEqual(back, x), DType::I32), DType::F32);
}

}  // namespace

Val emitCast(Val x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (x.dtype() == DType::F16) return emitCast(widenFloat16(x), dtype);
  if (dtype == DType::F16)
    return narrowToFloat16(x.dtype() == DType::F64 ? roundToOddFloat32(x) : emitCast(x, DType::F32));
  if (dtype == DType::Bool) return notEqual(x, 0);
  if (isFloat(x.dtype()) && !isFloat(dtype)) return intrinsic(Intrinsic::SaturatingCast, {x}, dtype);
  return convert(x, dtype);
}

}  // namespace ingot
