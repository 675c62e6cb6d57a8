// The form that a bundle's code takes, and who generates it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace ingot {

enum class Emit : uint8_t { Object, Assembly, LlvmIr, Bitcode, StaticLibrary, SharedLibrary, C, Web };

/// A program to start. No shell is involved, so each argument arrives as it is.
struct OutsideTool {
  std::string program;  ///< A path, or a name to find on the PATH. Empty for none.
  std::vector<std::string> arguments;
};

struct ObjectOptions {
  /// One file for each.
  std::vector<Emit> emit = {Emit::Object};
  /// Archived or linked with the bundle's own object.
  std::vector<std::filesystem::path> extraObjects;
  /// As Glow does: with extra objects, NAME.o is itself an archive, whose first member is the bundle.
  bool archiveAsObject = false;
  /// LLVM bitcode or IR that defines custom operators' functions, which then become part of the bundle.
  std::vector<std::filesystem::path> customBitcode;
  /// LLVM's `opt` or the like, run before code is generated as: PROGRAM ARGUMENTS IN.bc -o OUT.bc
  OutsideTool optimizer;
  /// `llc`, `clang` or the like, which generates the code in Ingot's place: PROGRAM ARGUMENTS IN.bc -o OUT
  OutsideTool compiler;
  /// Links a shared library: a C compiler's driver, or a linker. By default, the first that is found for the target.
  OutsideTool linker;
  /// Keeps the bundle's symbols inside the shared library or plug-in that it is linked into.
  bool hideSymbols = false;
};

}  // namespace ingot
