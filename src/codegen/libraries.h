// Objects to libraries.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "codegen/codegen.h"

namespace llvm {
class Triple;
}

namespace ingot {

/// In the format that the triple's linker reads, with an index of symbols, and without times or owners.
SharedBytes archiveOf(std::span<const CodeFile> members, const llvm::Triple& triple);

struct SharedLibraryJob {
  std::string name;  ///< The bundle's.
  std::span<const CodeFile> objects;
  std::vector<std::string> exportedFunctions;
  std::vector<std::string> exportedData;
  bool needsLibm = false;
  OutsideTool linker;
};

/// The library, and on Windows its import library before it.
std::vector<CodeFile> linkSharedLibrary(const SharedLibraryJob& job, const llvm::Triple& triple);

}  // namespace ingot
