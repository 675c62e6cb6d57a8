#pragma once

#include <span>

namespace llvm {
class Function;
class TargetMachine;
}  // namespace llvm

namespace ingot {

/// Inlines each of these functions from the user's bitcode into the kernels that call it, and folds the constant
/// description of the operator into its code. No other function of Ingot's is touched.
void specializeCalls(std::span<llvm::Function* const> functions, llvm::TargetMachine& machine);

}  // namespace ingot
