// Ways to see inside a bundle as it runs.
#pragma once

namespace ingot {

struct DebugOptions {
  /// Writes the program's text beside the bundle, and DWARF that refers to it.
  bool debugInfo = false;
};

}  // namespace ingot
