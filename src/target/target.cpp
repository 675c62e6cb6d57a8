#include "target/target.h"

#include <algorithm>

#include <fmt/core.h>

#include "target/variants.h"

namespace ingot {
namespace {

int x86VectorBytes(const Target& target, DType dtype) {
  if (target.has(sharedLayoutFeature)) return 32;
  if (target.has(sizeOf(dtype) < 4 ? "avx512bw" : "avx512f")) return 64;
  if (target.has(isFloat(dtype) ? "avx" : "avx2")) return 32;
  return target.has("sse2") ? 16 : 0;
}

int vectorBytes(const Target& target, DType dtype) {
  if (dtype == DType::F16) return 0;
  switch (target.architecture) {
    case Architecture::X86: return x86VectorBytes(target, dtype);
    case Architecture::AArch64: return target.has("neon") ? 16 : 0;
    case Architecture::Arm:
      return sizeOf(dtype) <= 4 && (target.has("neon") || target.has(isFloat(dtype) ? "mve.fp" : "mve")) ? 16 : 0;
    case Architecture::RiscV:
      return target.indexType != DType::I64 || !target.has("v") ? 0 : target.has("zvl256b") ? 32 : 16;
    case Architecture::WebAssembly: return target.has("simd128") ? 16 : 0;
    default: return 0;
  }
}

/// Those that hold vectors, or floats where there are no vectors.
int unitRegisters(const Target& target, DType dtype) {
  switch (target.architecture) {
    case Architecture::X86:
      if (target.indexType != DType::I64) return 8;
      return target.has("avx512f") && !target.has(sharedLayoutFeature) ? 32 : 16;
    case Architecture::Arm:
      if (target.lanes(dtype) > 1) return target.has("neon") ? 16 : 8;
      return dtype == DType::F64 && !target.has("d32") ? 16 : 32;
    case Architecture::AArch64: return 32;
    // The first vector register is for masks.
    case Architecture::RiscV: return target.lanes(dtype) > 1 ? 31 : 32;
    default: return 16;
  }
}

int integerRegisters(const Target& target) {
  switch (target.architecture) {
    case Architecture::X86: return target.indexType == DType::I64 ? 15 : 7;
    case Architecture::AArch64: return 29;
    case Architecture::Arm: return target.isThumb1() ? 8 : target.has("reserve-r9") ? 13 : 14;
    case Architecture::RiscV: {
      int count = target.has("e") ? 12 : 28;
      for (int number = 5; number < 32; ++number) count -= target.has(fmt::format("reserve-x{}", number));
      return count - target.has("reserve-x1");
    }
    default: return 12;
  }
}

}  // namespace

int Target::lanes(DType dtype) const { return std::max(1, vectorBytes(*this, dtype) / sizeOf(dtype)); }

int Target::registers(DType dtype) const {
  if (lanes(dtype) > 1 || hasFloatUnit(dtype)) return unitRegisters(*this, dtype);
  return integerRegisters(*this) / std::max(1, sizeOf(dtype) / sizeOf(indexType));
}

bool Target::hasFloatUnit(DType dtype) const {
  if (dtype != DType::F32 && dtype != DType::F64) return false;
  switch (architecture) {
    case Architecture::Arm: return has(dtype == DType::F32 ? "vfp2sp" : "vfp2");
    case Architecture::AArch64: return has("fp-armv8");
    case Architecture::RiscV: return has(dtype == DType::F32 ? "f" : "d");
    case Architecture::Xtensa: return dtype == DType::F32 && has("fp");
    case Architecture::Other: return indexType != DType::I16 && !has("soft-float");
    default: return !has("soft-float");
  }
}

bool Target::allowsUnalignedAccess() const {
  switch (architecture) {
    case Architecture::X86:
    case Architecture::WebAssembly: return true;
    case Architecture::AArch64: return !has("strict-align");
    case Architecture::Arm: return has("v6") && !has("strict-align");
    case Architecture::RiscV: return has("unaligned-scalar-mem");
    default: return false;
  }
}

int Target::alignment() const {
  return architecture == Architecture::X86 || architecture == Architecture::AArch64 ? 64 : 16;
}

}  // namespace ingot
