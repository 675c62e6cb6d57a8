// Hands a module to the user's own LLVM tools. They run in the current folder, on files in a temporary one.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <llvm/Support/CodeGen.h>

#include "ingot/object_options.h"

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace ingot {

/// Without arguments, the tool gets -O3.
std::unique_ptr<llvm::Module> optimizeOutside(const OutsideTool& tool, const llvm::Module& module);

/// A tool whose name shows it to be llc or clang is told of the machine, before the user's own arguments.
std::vector<std::byte> compileOutside(const OutsideTool& tool, const llvm::Module& module,
                                      const llvm::TargetMachine& machine, llvm::CodeGenFileType type);

}  // namespace ingot
