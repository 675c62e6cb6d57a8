#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "codegen/codegen.h"

namespace llvm {
class Module;
}

namespace ingot {

/// The stack that a function uses beyond the frame that the back end gives it, by the function's name.
using ExtraStack = std::map<std::string, int64_t, std::less<>>;

/// Adds the entries, their kernels and the data to the module.
ExtraStack fillModule(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options,
                      llvm::Module& module);

}  // namespace ingot
