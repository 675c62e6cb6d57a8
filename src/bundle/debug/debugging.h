#pragma once

#include <span>
#include <string>
#include <vector>

#include "codegen/codegen.h"
#include "ingot/debug_options.h"

namespace ingot {

/// What the debug options add to a bundle. It is valid while the entries' programs and graphs stay where they are.
struct Debugging {
  DebugPlan plan;
  /// The text that the debug information refers to.
  std::string listing;
  /// Those that the callbacks get, in the order of the listing.
  std::vector<ShownLayer> layers;
  /// Glow's instrument-debug.info, unless its dumps go to the console.
  std::string glowDumpInfo;
};

/// The programs were scheduled with `observedLayers(options)`. Refuses options that contradict each other, and a
/// choice of a layer that does not exist.
Debugging planDebugging(const std::string& bundle, std::span<const EntryPoint> entries, const DebugOptions& options);

inline std::string listingFileOf(const std::string& bundle) { return bundle + ".program.txt"; }

}  // namespace ingot
