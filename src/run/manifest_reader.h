#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/port_labels.h"
#include "schedule/program.h"

namespace ingot {

/// What it takes to call one of a bundle's entries.
struct Manifest {
  std::string name;
  std::string target;
  /// Of the processor, separated by commas. Only bundles for x86 and AArch64 have them.
  std::string features;
  uint32_t weightsId = 0;
  std::optional<uint32_t> layoutId;
  uint32_t objectId = 0;
  bool weightsEmbedded = false;
  std::vector<std::string> helpers;
  std::vector<std::string> libmFunctions;
  std::vector<std::string> hooks;

  std::string entry;
  /// Without buffers or steps. Each placeholder that is not by rows lies inside its region.
  Program program;
  int64_t macs = 0;
  PortLabels labels;
  /// In the preface of an updatable bundle's weights, those of other entries' ports that come before this one's.
  int64_t earlierScales = 0;
};

/// Reads NAME.json as any release wrote it. `entry` may be empty if there is only one.
Manifest readManifest(std::string_view text, const std::string& entry);

}  // namespace ingot
