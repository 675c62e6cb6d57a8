#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/stages.h"
#include "bundle/bundle.h"

namespace ingot {

/// A bundle before its code is generated, with the models that its programs refer to.
struct ScheduledBundle {
  std::vector<ModelInfo> models;
  std::vector<Graph> graphs;
  Bundle bundle;
};

/// Schedules each entry, and brings them into one set of regions. Notes on the names go to the first model's.
ScheduledBundle scheduleBundle(std::span<const Entry> entries, const CompileOptions& options, const std::string& name);

}  // namespace ingot
