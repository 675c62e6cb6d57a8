// The files that hold a bundle's code.
#pragma once

#include <vector>

#include "codegen/codegen.h"

namespace llvm {
class Module;
class Triple;
}  // namespace llvm

namespace ingot {

/// Refuses options that contradict each other or the target.
void checkObjectOptions(const ObjectOptions& options, const Target& target, const llvm::Triple& triple);

/// The forms that are made of the object: libraries, and last the object itself.
std::vector<CodeFile> packageObject(const ObjectCode& code, const llvm::Module& module, const CodegenOptions& options);

}  // namespace ingot
