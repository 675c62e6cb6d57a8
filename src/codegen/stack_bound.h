#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "codegen/back_end.h"
#include "codegen/llvm_module.h"

namespace ingot {

struct StackBound {
  /// For the deepest call of an exported function, without what the module only declares.
  int64_t bytes = 0;
  /// What linked-in bitcode does that has no bound, such as "recursion".
  std::set<std::string> gaps;
};

/// `frames` are those that the back end gave the module's functions.
StackBound stackBoundOf(const llvm::Module& module, const FrameSizes& frames, const ExtraStack& extraStack,
                        const Target& target);

}  // namespace ingot
