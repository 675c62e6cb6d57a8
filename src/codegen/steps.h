#pragma once

#include "codegen/debug/debugger.h"
#include "codegen/functions.h"

namespace ingot {

/// Turns the export's steps into the body of `entry`.
void writeSteps(const Export& exported, Functions& functions, llvm::Function& entry, Debugger& debugger);

}  // namespace ingot
