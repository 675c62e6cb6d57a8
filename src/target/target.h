#pragma once

#include <set>
#include <string>
#include <string_view>

#include "graph/types.h"
#include "target/core.h"

namespace ingot {

/// As GCC's -mfloat-abi: `Soft` uses no float unit, and `SoftFp` uses it but passes floats in integer registers.
enum class FloatAbi : uint8_t { Default, Soft, SoftFp, Hard };

/// As GCC's -mcmodel: how far code and data may lie from each other.
enum class CodeModel : uint8_t { Default, Tiny, Small, Kernel, Medium, Large };

/// A processor as the user names it, in LLVM's terms.
struct TargetSpec {
  std::string name;    ///< A preset's name, or else the triple.
  std::string triple;  ///< Empty for this machine.
  std::string cpu;
  std::string features;  ///< Such as "+avx2,-fma".
  FloatAbi floatAbi = FloatAbi::Default;
  bool positionIndependent = false;
  CodeModel codeModel = CodeModel::Default;
  std::string abi;           ///< Such as "lp64d"; empty for the one that the rest implies.
  std::string architecture;  ///< The name of a back end, such as "thumb", that replaces the triple's first part.
  /// The program is scheduled for `cpu`, and its code generated for each of `variantsOf`.
  bool choosesAtRunTime = false;
};

enum class Architecture : uint8_t { X86, AArch64, Arm, RiscV, WebAssembly, Xtensa, Other };

/// What a processor offers to kernels. `describeTarget` in codegen/ makes one from a `TargetSpec`.
struct Target {
  TargetSpec spec;
  Architecture architecture = Architecture::Other;
  /// Every LLVM feature that is on, those implied by the CPU or by other features included.
  std::set<std::string, std::less<>> features;
  DType indexType = DType::I64;  ///< The signed integer as wide as a pointer.
  DType intType = DType::I32;    ///< C's `int`.
  bool bigEndian = false;

  bool has(std::string_view feature) const { return features.contains(feature); }
  /// A Cortex-M0, M0+ or M23: it has eight registers for most instructions, and no long multiply.
  bool isThumb1() const { return has("mclass") && !has("thumb2"); }

  /// The elements in one vector register, or 1 where the processor has no vector arithmetic for the type.
  int lanes(DType dtype) const;
  /// How many values of the type, at `lanes(dtype)` wide, the register allocator can hold at once.
  int registers(DType dtype) const;
  bool hasFloatUnit(DType dtype) const;
  bool allowsUnalignedAccess() const;
  const Core& core() const { return coreOf(*this); }
  /// Of the regions, in bytes.
  int alignment() const;
};

}  // namespace ingot
