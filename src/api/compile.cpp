#include "ingot/compile.h"

#include "api/stages.h"
#include "bundle/bundle.h"
#include "bundle/names.h"
#include "graph/text.h"
#include "support/error.h"
#include "target/presets.h"

namespace ingot {

ModelInfo inspect(const ModelSource& model, const ModelOptions& options) { return infoOf(importWith(model, options)); }

BundleInfo compile(const ModelSource& model, const std::filesystem::path& folder, const CompileOptions& options,
                   const std::string& name) {
  ScheduledModel scheduled = scheduleModel(model, options);
  const std::string legalName = legalBundleName(name.empty() ? model.path().stem().string() : name);
  if (!name.empty() && legalName != name) {
    scheduled.info.notes.push_back(fmt::format("'{}' cannot name a C function, so the bundle is {}", name, legalName));
  }
  const ObjectCode code = withContext(
      model.path().string(), [&] { return generateObject(scheduled.program, scheduled.target, {.name = legalName}); });
  const int64_t macs = countMacs(scheduled.graph);
  writeBundle({legalName, scheduled.program, scheduled.target, code, macs}, folder);

  const RegionSizes& sizes = scheduled.program.sizes;
  return {.model = scheduled.info,
          .name = legalName,
          .target = scheduled.target.spec.name,
          .constantBytes = sizes.constants,
          .mutableBytes = sizes.mutables,
          .activationBytes = sizes.activations,
          .codeBytes = code.codeBytes,
          .stackBytes = code.stackBytes,
          .macs = macs,
          .libmFunctions = code.libmFunctions};
}

std::string dump(const ModelSource& model, Stage stage, const CompileOptions& options) {
  if (stage == Stage::Imported || stage == Stage::Graph) {
    Graph graph = importWith(model, options.model).graph;
    if (stage == Stage::Graph) graph = optimize(std::move(graph), optimizeOptionsOf(options));
    return toString(graph);
  }
  const ScheduledModel scheduled = scheduleModel(model, options);
  if (stage == Stage::Program) return toString(scheduled.program);
  return (stage == Stage::Llvm ? generateLlvmIr : generateAssembly)(scheduled.program, scheduled.target, {});
}

std::vector<TargetInfo> targets() {
  std::vector<TargetInfo> list;
  for (const Preset& preset : presets()) list.push_back({preset.spec.name, preset.description});
  return list;
}

}  // namespace ingot
