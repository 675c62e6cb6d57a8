// The choice among a bundle's variants, by cpuid and xgetbv.
#pragma once

#include <span>

#include "codegen/functions.h"

namespace ingot {

/// Adds `int (void)`, which gives the number, counted from 1, of the last variant that the processor and its operating
/// system support. It asks them once, and keeps the answer in one word of .bss. `baseline` is the first variant's.
llvm::Function* addChooser(Functions& baseline, std::span<const Target> variants);

/// Makes `entry` pass its arguments on to the one of `choices` that the chooser names.
void writeDispatch(llvm::Function& entry, const Target& baseline, llvm::Function& chooser,
                   std::span<llvm::Function* const> choices);

}  // namespace ingot
