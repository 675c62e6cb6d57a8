// The form that a bundle's code takes, and who generates it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace ingot {

enum class Emit : uint8_t { Object, Assembly, LlvmIr, Bitcode, StaticLibrary, SharedLibrary };

struct ObjectOptions {
  /// One file for each.
  std::vector<Emit> emit = {Emit::Object};
  /// Archived or linked with the bundle's own object.
  std::vector<std::filesystem::path> extraObjects;
};

}  // namespace ingot
