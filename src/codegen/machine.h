#pragma once

#include <memory>

#include <llvm/TargetParser/Triple.h>

#include "target/target.h"

namespace llvm {
class TargetMachine;
}  // namespace llvm

namespace ingot {

/// Registers the back ends, and makes LLVM's fatal errors throw. Any thread may call it at any time.
void initializeLlvm();

/// Arm and Thumb count as one, since their code links together.
bool haveSameInstructions(llvm::Triple::ArchType a, llvm::Triple::ArchType b);

/// Whether it names 32-bit Arm's hard float ABI.
bool passesFloatsInRegisters(const llvm::Triple& triple);

std::unique_ptr<llvm::TargetMachine> createMachine(const TargetSpec& spec);

}  // namespace ingot
