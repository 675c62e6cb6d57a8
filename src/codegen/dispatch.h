// The choice among a bundle's variants, by cpuid and xgetbv.
#pragma once

#include <span>

#include "codegen/llvm_builder.h"

namespace ingot {

/// The target itself, unless it chooses its instructions at run time.
std::vector<Target> usefulVariants(std::span<const EntryPoint> entries, const Target& target);

/// For `Module::defineChooser`. It asks the processor and its operating system once, and keeps the answer in one word
/// of .bss.
void writeChooser(LlvmBuilder& code, std::span<const Target> variants);

}  // namespace ingot
