#pragma once

#include "kernels/val.h"

namespace ingot {

/// What a builder also implements if it can name any instruction of the processor, as the tiles of one instruction set
/// need.
class MachineBuilder {
 public:
  virtual ~MachineBuilder() = default;

  static MachineBuilder& of(CodeBuilder& code) { return dynamic_cast<MachineBuilder&>(code); }

  /// An LLVM intrinsic without its type suffixes, such as "llvm.x86.avx2.pmadd.wd".
  virtual Vals namedIntrinsic(std::string_view name, std::span<const ValType> results,
                              std::span<const Val> operands) = 0;
  /// In LLVM's syntax for the text and the constraints. It may read memory, and write it if it clobbers "~{memory}".
  /// `stackBytes` is what it pushes.
  virtual Vals assembly(std::string_view text, std::string_view constraints, std::span<const ValType> results,
                        std::span<const Val> operands, int stackBytes) = 0;
};

inline Val intrinsic(std::string_view name, ValType result, const Vals& operands) {
  return MachineBuilder::of(*operands.front().builder).namedIntrinsic(name, {&result, 1}, operands).front();
}

}  // namespace ingot
