// Makes the functions of custom operators part of a module.
#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <span>

#include "codegen/codegen.h"

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
}  // namespace llvm

namespace ingot {

/// Marks what the user's bitcode declares or defines, and a kernel into which some of it was inlined.
inline constexpr const char* bitcodeAttribute = "ingot-bitcode";

/// Reads and verifies bitcode or IR.
std::unique_ptr<llvm::Module> readModule(const std::filesystem::path& file, llvm::LLVMContext& context);

/// Defines the `wanted` functions, specialised for each kernel that calls one. Without files it does nothing.
void linkCustomBitcode(std::span<const std::filesystem::path> files, const std::set<std::string>& wanted,
                       llvm::Module& module, llvm::TargetMachine& machine);

/// Takes what the application defines and what its bitcode imports out of the object's helpers and libm functions.
void separateCustomImports(const llvm::Module& module, const std::set<std::string>& customFunctions, ObjectCode& code);

}  // namespace ingot
