#include "ingot/dump.h"

#include <algorithm>
#include <map>

#include "api/build.h"
#include "graph/graphviz.h"
#include "graph/text.h"
#include "support/error.h"
#include "support/guard.h"
#include "support/number.h"
#include "support/suggestion.h"

namespace ingot {
namespace {

std::vector<std::string> graphPassNames() {
  std::vector<std::string> names{"import"};
  const auto note = [&](std::string_view pass, const Graph&) {
    if (std::ranges::find(names, pass) == names.end()) names.emplace_back(pass);
  };
  optimize(Graph(), {.afterPass = note, .sealWeights = true});
  names.emplace_back("optimize");
  return names;
}

/// Is shown every run of every pass, and keeps the text of those that were asked for.
class Recorder {
 public:
  explicit Recorder(const std::string& request) : pass_(request.substr(0, request.find(':'))) {
    std::vector<std::string> known = passNames();
    known.emplace_back("all");
    if (std::ranges::find(known, pass_) == known.end()) {
      usageError("there is no pass '{}'{}; --list-passes lists them", pass_, suggestion(pass_, known));
    }
    if (pass_ == request) return;
    wantedRun_ = numberIn<int>(request.substr(pass_.size() + 1)).value_or(0);
    if (wantedRun_ < 1 || takesAll()) {
      usageError("'{}' is not a pass and the number of one of its runs, such as fold-constants:2", request);
    }
  }

  const std::string& pass() const { return pass_; }
  bool takesAll() const { return pass_ == "all"; }

  void see(std::string_view pass, const std::function<std::string()>& text) {
    const int run = ++runs_[std::string(pass)];
    if (takesAll()) {
      std::string current = text();
      if (current == previous_) return;
      text_ += fmt::format("# after {}:{}\n{}\n", pass, run, current);
      previous_ = std::move(current);
    } else if (pass == pass_ && (wantedRun_ == 0 || wantedRun_ == run)) {
      text_ = text();
    }
  }

  std::string result() && {
    const int runs = runs_[pass_];
    if (!takesAll() && runs == 0) usageError("{} does not run with these options", pass_);
    if (runs < wantedRun_) usageError("the last run of {} is {}:{}", pass_, pass_, runs);
    return std::move(text_);
  }

 private:
  std::string pass_;
  int wantedRun_ = 0;
  std::map<std::string, int> runs_;
  std::string previous_;
  std::string text_;
};

}  // namespace

std::vector<std::string> passNames() {
  std::vector<std::string> names = graphPassNames();
  names.insert(names.end(), scheduleStages.begin(), scheduleStages.end());
  return names;
}

std::string dumpAfter(const ModelSource& model, const std::string& pass, DumpFormat format,
                      const CompileOptions& options) try {
  Recorder recorder(pass);
  const bool isOfProgram = std::ranges::find(scheduleStages, recorder.pass()) != scheduleStages.end();
  if (isOfProgram && format == DumpFormat::Graphviz)
    usageError("{} gives a program, which is only text", recorder.pass());

  // Weights would make up nearly all of a text with every graph in it.
  const auto seeGraph = [&](std::string_view name, const Graph& graph) {
    recorder.see(name, [&] {
      if (format == DumpFormat::Graphviz) return toGraphviz(graph);
      return recorder.takesAll() ? toAbridgedString(graph) : toString(graph);
    });
  };
  Build build(options);
  build.optimizing.afterPass = seeGraph;
  build.scheduling.afterStage = [&](std::string_view name, const Program& program) {
    recorder.see(name, [&] { return toString(program); });
  };

  ParsedModel parsed(model, options.model, options);
  seeGraph("import", Build::graphOf(parsed));
  if (recorder.pass() == "import") return std::move(recorder).result();
  build.add("", std::move(parsed));
  seeGraph("optimize", build.graphs.front());
  if (isOfProgram || (recorder.takesAll() && format == DumpFormat::Text)) build.schedule();
  return std::move(recorder).result();
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
