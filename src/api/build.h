// The one road from models to an object. Every command takes it, and stops where it has what it wants.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/stages.h"
#include "api/state_sharing.h"
#include "bundle/bundle.h"
#include "run/runner.h"

namespace ingot {

/// Its steps come in this order: `add` for each entry, `schedule`, and `code`.
class Build {
 public:
  /// Refuses options that contradict each other, or the target.
  explicit Build(CompileOptions options);
  /// For code that is to run with no application around it. Refuses a target that cannot run here.
  static Build toRun(CompileOptions options, const RunOptions& running);

  static const Graph& graphOf(const ParsedModel& model) { return *model.graph_; }

  /// Optimises the model. An empty name stands for that of its file. The entries of one model have the same `source`.
  void add(const std::string& name, ParsedModel model, size_t source = 0);
  void addOptimized(std::string symbol, Graph graph);
  /// The name may be empty for a bundle of one entry.
  const Bundle& schedule(const std::string& name = {});
  /// It is generated once, and a limit on RAM or flash may have needed it already.
  const ObjectCode& code();

  /// After `toRun` and one `add`, the remaining steps.
  std::unique_ptr<Runner> makeRunner();

  const Bundle& bundle() const { return bundle_; }

  // Whoever wants to see each pass or stage sets that here.
  OptimizeOptions optimizing;
  ScheduleOptions scheduling;
  /// One for each entry. The graphs are optimised.
  std::vector<ModelInfo> models;
  std::vector<Graph> graphs;
  /// Those that the models were read from.
  std::vector<std::filesystem::path> files;

 private:
  Bundle scheduleAs(const std::string& name, const ScheduleOptions& how) const;

  CompileOptions options_;
  Conventions conventions_;
  Target target_;
  RunOptions running_;
  /// What an error from a step that serves all the entries begins with.
  std::string subject_;
  std::string firstWantedName_;
  std::vector<std::string> symbols_;
  StateSharing sharing_;
  Bundle bundle_;
  std::optional<ObjectCode> code_;
};

}  // namespace ingot
