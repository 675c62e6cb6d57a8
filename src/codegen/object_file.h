#pragma once

#include <cstddef>
#include <vector>

#include "codegen/codegen.h"

namespace llvm {
class Module;
class Triple;
}  // namespace llvm

namespace ingot {

/// Takes an object file as the back end wrote it, suits it to the platform's linker, and finds its size and imports.
ObjectCode finishObject(std::vector<std::byte> file, const llvm::Module& module);
/// Suits assembly to the platform's assembler and linker.
std::string finishAssembly(std::string text, const llvm::Triple& triple);

/// Refuses what is not an object file for the triple's processor and linker. `what` names it in the error.
void checkObject(const SharedBytes& file, const llvm::Triple& triple, const std::string& what);

}  // namespace ingot
