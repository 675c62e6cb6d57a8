#pragma once

#include <cstddef>
#include <vector>

#include "codegen/codegen.h"

namespace llvm {
class Triple;
}

namespace ingot {

/// Takes an object file as the back end wrote it, suits it to the platform's linker, and fills in all but `stackBytes`.
ObjectCode finishObject(std::vector<std::byte> file, const llvm::Triple& triple);

}  // namespace ingot
