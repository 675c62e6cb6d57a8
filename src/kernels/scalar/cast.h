#pragma once

#include "kernels/val.h"

namespace ingot {

/// Whether the vector unit of a large core widens float16 in one instruction.
inline bool widensFloat16(const Target& target) {
  return target.has("f16c") || target.architecture == Architecture::AArch64;
}

/// With the meaning of `ScalarOp::Cast`.
Val emitCast(Val x, DType dtype);

/// Float16 is computed in float32, and any other type in itself.
constexpr DType arithmeticType(DType dtype) { return dtype == DType::F16 ? DType::F32 : dtype; }

}  // namespace ingot
