// A model part of the way through its compilation. The form of the text, and the passes, may change with any release.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ingot/model_source.h"
#include "ingot/options.h"

namespace ingot {

enum class DumpFormat : uint8_t {
  Text,
  Graphviz,  ///< Of a graph only.
};

/// In the order in which they first run: "import", the optimiser's passes, and "optimize", which is all of those
/// together, give a graph; the schedule's stages, from "lower" on, give a program.
std::vector<std::string> passNames();

/// What the last run of a pass leaves; with "NAME:2", its second run. "all" gives what each run leaves that changes
/// something, under a heading.
std::string dumpAfter(const ModelSource& model, const std::string& pass, DumpFormat format = DumpFormat::Text,
                      const CompileOptions& options = {});

}  // namespace ingot
