#pragma once

#include <string>

namespace llvm {
class Module;
}  // namespace llvm

namespace ingot {

/// Adds an empty function whose name holds a hash of the module so far, and gives that name.
std::string addStamp(llvm::Module& module, const std::string& prefix, const std::string& section);

}  // namespace ingot
