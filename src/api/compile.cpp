#include "ingot/compile.h"

#include <array>

#include "api/announce.h"
#include "api/entries.h"
#include "api/stages.h"
#include "bundle/debug/glow_info.h"
#include "graph/text.h"
#include "support/error.h"
#include "support/guard.h"
#include "target/presets.h"

namespace ingot {
namespace {

void noteStackGaps(const ObjectCode& code, std::vector<std::string>& notes) {
  if (!code.stackIsKnown) notes.emplace_back("the stack is not counted, as another compiler decides it");
  if (!code.stackGaps.empty()) notes.emplace_back("the stack of custom operators or callbacks is not all counted");
}

}  // namespace

ModelInfo inspect(const ModelSource& model, const ModelOptions& options) try {
  return infoOf(importWith(model, options));
} catch (const std::exception&) {
  rethrowAsError();
}

BundleInfo compile(const ModelSource& model, const std::filesystem::path& folder, const CompileOptions& options,
                   const std::string& name) {
  return compileEntries({{name, model, options.model}}, folder, options, name);
}

BundleInfo compileEntries(const std::vector<Entry>& entries, const std::filesystem::path& folder,
                          const CompileOptions& options, const std::string& name) try {
  const ScheduledBundle scheduled = scheduleBundle(entries, options, name);
  const Bundle& bundle = scheduled.bundle;
  announce(options, "generating code");
  const ObjectCode code = withContext(subjectOf(entries, name), [&] { return generateCode(bundle, options.object); });
  announce(options, "writing the bundle");
  writeBundle(bundle, code, folder, scheduled.files);

  BundleInfo info{.model = scheduled.models.front(),
                  .name = bundle.name,
                  .target = bundle.target.spec.name,
                  .constantBytes = bundle.sizes().constants,
                  .mutableBytes = bundle.sizes().mutables,
                  .activationBytes = bundle.sizes().activations,
                  .codeBytes = code.codeBytes,
                  .stackBytes = code.stackBytes,
                  .macs = bundle.entries.front().macs,
                  .libmFunctions = code.libmFunctions};
  // A header of Glow's states no stack bound.
  if (!options.bundle.glowConventions) noteStackGaps(code, info.model.notes);
  for (size_t i = 0; i < entries.size(); ++i) {
    info.entries.push_back({bundle.entries[i].name, i == 0 ? info.model : scheduled.models[i], bundle.entries[i].macs});
  }
  if (options.debug.callbacks == Callbacks::Glow) info.glowInstrumentInfo = glowInstrumentInfo(bundle.debugging.layers);
  info.glowDumpInfo = bundle.debugging.glowDumpInfo;
  return info;
} catch (const std::exception&) {
  rethrowAsError();
}

std::string dump(const ModelSource& model, Stage stage, const CompileOptions& options) try {
  if (stage == Stage::Imported || stage == Stage::Graph) {
    Graph graph = importWith(model, options.model).graph;
    if (stage == Stage::Graph) graph = optimize(std::move(graph), optimizeOptionsOf(options));
    return toString(graph);
  }
  const ScheduledBundle scheduled = scheduleBundle(std::array{Entry{"model", model, options.model}}, options, "");
  const Bundle& bundle = scheduled.bundle;
  const Program& program = bundle.entries.front().program;
  if (stage == Stage::Program) return toString(program);
  const CodegenOptions codegen{.name = bundle.name, .object = options.object, .debug = bundle.debugging.plan};
  return (stage == Stage::Llvm ? generateLlvmIr : generateAssembly)(program, bundle.target, codegen);
} catch (const std::exception&) {
  rethrowAsError();
}

std::vector<TargetInfo> targets() {
  std::vector<TargetInfo> list;
  for (const Preset& preset : presets()) list.push_back({preset.spec.name, preset.description});
  return list;
}

}  // namespace ingot
