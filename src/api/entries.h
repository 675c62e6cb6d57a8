// The way from model files to a bundle, up to its code.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/stages.h"
#include "bundle/bundle.h"

namespace ingot {

/// With the models that its programs refer to, one for each entry.
struct ScheduledBundle {
  std::vector<ModelInfo> models;
  std::vector<Graph> graphs;
  Bundle bundle;
  /// Those that the models were read from.
  std::vector<std::filesystem::path> files;
};

ScheduledBundle scheduleBundle(std::span<const Entry> entries, const CompileOptions& options, const std::string& name);

/// The second half of that, for optimised graphs and legal names.
Bundle scheduleGraphs(const std::string& name, std::span<const std::string> symbols, std::span<const Graph> graphs,
                      const Target& target, ScheduleOptions scheduling, const CompileOptions& options);

/// What an error from a stage that serves all the entries begins with.
std::string subjectOf(std::span<const Entry> entries, const std::string& name);

struct ScheduledModel {
  ModelInfo info;
  Target target;
  Graph graph;
  Program program;
};

/// For a bundle of one entry.
ScheduledModel scheduleModel(const ModelSource& model, const CompileOptions& options);

}  // namespace ingot
