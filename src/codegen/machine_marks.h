#pragma once

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace ingot {

/// Writes the machine's settings into the module, so that any of LLVM's tools generates code for the same one, and the
/// marks that the platform wants on all code.
void recordMachine(llvm::Module& module, const llvm::TargetMachine& machine);

}  // namespace ingot
