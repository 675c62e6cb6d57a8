// One object for every x86-64 processor: the program is scheduled once, and its code generated several times.
#pragma once

#include <string_view>
#include <vector>

#include "target/target.h"

namespace ingot {

/// A made-up feature of each variant's `Target`: whatever the processor has, `lanes` and `registers` are those of AVX2,
/// for which the weights were packed. LLVM splits vectors that are too wide.
inline constexpr std::string_view sharedLayoutFeature = "ingot-shared-layout";

struct Variant {
  /// Its name is fit for a symbol.
  TargetSpec spec;
  /// It is worth having only where a kernel multiplies pairs of 16-bit words.
  bool onlyForWordPairs = false;
};

/// From the one that runs everywhere to the best. Empty for a target that makes no choice at run time.
std::vector<Variant> variantsOf(const TargetSpec& spec);

/// What the object needs of a processor: the first variant, or else `spec` itself.
TargetSpec leastOf(const TargetSpec& spec);

/// As `Target::lanes`, but no more than one of the variant's own registers holds.
int nativeLanes(const Target& target, DType dtype);

}  // namespace ingot
