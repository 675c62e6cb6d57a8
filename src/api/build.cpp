#include "api/build.h"

#include "api/announce.h"
#include "api/hook_options.h"
#include "api/info.h"
#include "api/limits.h"
#include "api/quantizing.h"
#include "api/streaming.h"
#include "bundle/packages.h"
#include "bundle/weights.h"
#include "codegen/c/source.h"
#include "run/c_compiler.h"
#include "schedule/entries.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {
namespace {

std::string legalName(const std::string& wanted, Conventions::NameRule legal, std::string_view what, ModelInfo& model) {
  std::string name = legal(wanted);
  if (name != wanted) {
    model.notes.push_back(fmt::format("'{}' cannot name a C function, so the {} is {}", wanted, what, name));
  }
  return name;
}

/// LLVM's objects for Xtensa do not link, so C takes their place.
CompileOptions withUsableCode(CompileOptions options) {
  if (options.object.emit == ObjectOptions().emit && options.object.compiler.program.empty() &&
      targetOf(options.target).architecture == Architecture::Xtensa) {
    options.object.emit = {Emit::C};
  }
  return withPackageNeeds(std::move(options));
}

}  // namespace

ParsedModel::ParsedModel(const ModelSource& model, const ModelOptions& options) : ParsedModel(model, options, {}) {}

ParsedModel::ParsedModel(const ModelSource& model, const ModelOptions& options, const CompileOptions& context) try
    : path_(model.path()) {
  announce(context, "reading the model");
  checkQuantizeOptions(options);
  checkThreads(context);
  if (emits(context.object, Emit::C)) checkLimits(context);
  std::optional<QuantizationInfo> quantization;
  const auto read = [&](const ModelOptions& how) {
    ImportedModel whole = importWith(model, how);
    if (how.quantize.type != Quantize::None) quantization = quantizeModel(whole, path_, how, context);
    return whole;
  };
  ImportedModel imported = options.streams.empty() ? read(options) : importStreamed(model, options, read);
  updatable_ = options.updatable;
  files_ = imported.externalFiles;
  if (!model.contents()) files_.push_back(path_);
  info_ = withContext(path_.string(), [&] { return infoOf(imported); });
  info_.quantization = std::move(quantization);
  graph_ = std::make_shared<const Graph>(std::move(imported.graph));
} catch (const std::exception&) {
  rethrowAsError();
}

Build::Build(CompileOptions options)
    : optimizing(optimizeOptionsOf(options)),
      scheduling(scheduleOptionsOf(options)),
      options_(withUsableCode(std::move(options))),
      conventions_(conventionsOf(options_)),
      target_(targetOf(options_.target)) {
  if (emits(options_.object, Emit::C)) target_ = targetOfC(target_);
  checkBundleOptions(options_, conventions_);
  checkThreads(options_);
  checkHookOptions(options_, conventions_);
  checkLimits(options_);
  scheduling.isObserved = observedLayers(conventions_.instruments);
}

Build Build::toRun(CompileOptions options, const RunOptions& running) {
  options.debug = {.debugInfo = options.debug.debugInfo};
  options.bundle.resetEntry = true;
  options.sharedStates.clear();
  ObjectOptions& object = options.object;
  options.bundle.package = Package::None;
  object = {.emit = {emits(object, Emit::C) ? Emit::C : Emit::Object},
            .customBitcode = object.customBitcode,
            .optimizer = object.optimizer,
            .compiler = object.compiler};
  Build build(std::move(options));
  checkRunnable(build.target_, running.profile);
  build.running_ = running;
  return build;
}

void Build::add(const std::string& name, ParsedModel model, size_t source) {
  if (graphs.empty()) firstWantedName_ = name;
  if (!graphs.empty() && model.updatable_ != options_.model.updatable)
    usageError("the entries share their weights, so either all are --updatable or none");
  options_.model.updatable = optimizing.sealWeights = model.updatable_;
  if (model.updatable_ && conventions_.describeLayout) usageError("--updatable needs Ingot's own header");
  subject_ = model.path_.string();
  files.insert(files.end(), model.files_.begin(), model.files_.end());
  ModelInfo& info = models.emplace_back(std::move(model.info_));
  std::string symbol = name.empty() ? conventions_.entryName(model.path_.stem().string())
                                    : legalName(name, conventions_.entryName, "entry", info);
  sharing_.add(source, info);
  scheduling.sources.push_back(fmt::format("{} {}", source, info.signature));
  // The weights that a pass replaces are freed as it goes.
  Graph graph = *std::exchange(model.graph_, nullptr);
  announce(options_, "optimising");
  addOptimized(std::move(symbol), withContext(subject_, [&] { return optimize(std::move(graph), optimizing); }));
}

void Build::addOptimized(std::string symbol, Graph graph) {
  symbols_.push_back(std::move(symbol));
  graphs.push_back(std::move(graph));
}

const Bundle& Build::schedule(const std::string& name) {
  if (graphs.size() > 1) subject_ = name;
  const bool namedAsEntry =
      name.empty() || (name == firstWantedName_ && conventions_.entryName == conventions_.bundleName);
  const std::string legal =
      namedAsEntry ? symbols_.front() : legalName(name, conventions_.bundleName, "bundle", models.front());
  if (options_.model.updatable) scheduling.prefaceBytes = prefaceBytesOf(graphs);
  scheduling.sharedStates = sharing_.settle(graphs, symbols_, options_.sharedStates);
  if (!options_.bundle.resetEntry) refuseWithoutReset(graphs, scheduling.sharedStates);
  announce(options_, "choosing kernels and planning memory");
  withContext(subject_, [&] {
    scheduling.rowPorts = rowPortsOf(options_, models);
    const Scheduler scheduler = [&](const ScheduleOptions& how) { return scheduleAs(legal, how); };
    if (options_.ramLimit || options_.flashLimit) {
      auto [bundle, code] = fitLimits(options_, scheduling, scheduler);
      bundle_ = std::move(bundle);
      code_ = std::move(code);
    } else {
      bundle_ = scheduler(scheduling);
    }
  });
  return bundle_;
}

Bundle Build::scheduleAs(const std::string& name, const ScheduleOptions& how) const {
  std::vector<BundleEntry> entries;
  entries.reserve(graphs.size());
  for (Program& program : scheduleEntries(graphs, target_, how)) {
    const size_t i = entries.size();
    entries.push_back({symbols_[i], std::move(program), countMacs(graphs[i]),
                       i < models.size() ? models[i].quantization : std::nullopt,
                       i < models.size() ? labelsOf(models[i]) : PortLabels()});
  }
  return makeBundle(name, std::move(entries), target_, options_, conventions_);
}

const ObjectCode& Build::code() {
  announce(options_, "generating code");
  if (!code_) code_ = withContext(subject_, [&] { return generateCode(bundle_); });
  return *code_;
}

std::unique_ptr<Runner> Build::makeRunner() {
  const Program& program = schedule().entries.front().program;
  if (running_.profile) {
    // The schedule is the one that ships, whatever the timers do to the stack.
    addTimers(program, bundle_.debugging.plan);
    code_.reset();
  }
  ObjectCode runnable = code();
  if (emits(options_.object, Emit::C) && runnable.customFunctions.empty()) {
    const std::string header = headerOf(bundle_, runnable);
    runnable = compiledFromC(std::move(runnable), {bundle_.name + ".h", header}, target_);
  }
  return ingot::makeRunner(std::move(runnable), program, target_, running_);
}

}  // namespace ingot
