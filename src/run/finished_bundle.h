// A bundle read back from its files, to be run in this process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "codegen/codegen.h"
#include "graph/port_labels.h"

namespace ingot {

struct FinishedBundle {
  /// The symbol of the entry that was chosen.
  std::string entry;
  /// It has no steps, and its one buffer is the constant region.
  Program program;
  Target target;
  ObjectCode code;
  int64_t macs = 0;
  PortLabels labels;
};

/// `path` is a manifest, or a folder with one. Refuses a bundle for another machine, and files that do not belong
/// together.
FinishedBundle readBundle(const std::filesystem::path& path, const std::string& entry);

}  // namespace ingot
