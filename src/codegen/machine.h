#pragma once

#include <memory>

#include "target/target.h"

namespace llvm {
class TargetMachine;
}

namespace ingot {

/// Registers the back ends, and makes LLVM's fatal errors throw. Any thread may call it at any time.
void initializeLlvm();

std::unique_ptr<llvm::TargetMachine> createMachine(const TargetSpec& spec);

}  // namespace ingot
