#pragma once

#include <string>

#include "codegen/constant_data.h"

namespace llvm {
class GlobalObject;
class Module;
}  // namespace llvm

namespace ingot {

void addDataSymbol(llvm::Module& module, const DataSymbol& symbol);

/// Does nothing for an empty name. One that the object format cannot hold is a usage error.
void placeInSection(llvm::GlobalObject& object, const std::string& section);

}  // namespace ingot
