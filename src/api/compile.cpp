#include "ingot/compile.h"

#include <algorithm>

#include "api/announce.h"
#include "api/build.h"
#include "api/info.h"
#include "graph/text.h"
#include "support/error.h"
#include "support/guard.h"
#include "target/presets.h"

namespace ingot {
namespace {

/// One file may have several paths, and the name of a model in memory says nothing.
bool isSameModel(const ModelSource& a, const ModelSource& b) {
  if (a.contents() && b.contents()) return *a.contents() == *b.contents();
  std::error_code unreadable;
  return !a.contents() && !b.contents() && std::filesystem::equivalent(a.path(), b.path(), unreadable);
}

Build optimizeEntries(const std::vector<Entry>& entries, const CompileOptions& options, const std::string& name) {
  if (entries.empty()) usageError("a bundle needs at least one entry");
  if (entries.size() > 1 && name.empty()) usageError("a bundle of several entries needs a --name");
  Build build(options);
  for (const Entry& entry : entries) {
    const auto hasItsModel = [&](const Entry& other) {
      return &other == &entry || isSameModel(other.model, entry.model);
    };
    const size_t source = std::ranges::find_if(entries, hasItsModel) - entries.begin();
    build.add(entry.name, ParsedModel(entry.model, entry.options, options), source);
  }
  return build;
}

}  // namespace

ModelInfo inspect(const ModelSource& model, const ModelOptions& options) { return ParsedModel(model, options).info(); }

BundleInfo compile(const ModelSource& model, const std::filesystem::path& folder, const CompileOptions& options,
                   const std::string& name) {
  return compileEntries({{name, model, options.model}}, folder, options, name);
}

BundleInfo compileEntries(const std::vector<Entry>& entries, const std::filesystem::path& folder,
                          const CompileOptions& options, const std::string& name) try {
  Build build = optimizeEntries(entries, options, name);
  const Bundle& bundle = build.schedule(name);
  const ObjectCode& code = build.code();
  announce(options, "writing the bundle");
  writeBundle(bundle, code, folder, build.files);
  return infoOf(bundle, code, build.models);
} catch (const std::exception&) {
  rethrowAsError();
}

std::string dump(const ModelSource& model, Stage stage, const CompileOptions& options) {
  return dumpEntries({{"", model, options.model}}, stage, options);
}

std::string dumpEntries(const std::vector<Entry>& entries, Stage stage, const CompileOptions& options,
                        const std::string& name) try {
  if (stage < Stage::Llvm && entries.size() != 1) usageError("--dump shows one entry at a time, but for llvm and asm");
  if (stage == Stage::Imported)
    return toString(Build::graphOf(ParsedModel(entries.front().model, entries.front().options, options)));
  Build build = optimizeEntries(entries, options, name);
  if (stage == Stage::Graph) return toString(build.graphs.front());
  const Bundle& bundle = build.schedule(name);
  if (stage == Stage::Program) return toString(bundle.entries.front().program);
  return generateText(bundle, stage == Stage::Llvm ? Emit::LlvmIr : Emit::Assembly);
} catch (const std::exception&) {
  rethrowAsError();
}

std::vector<TargetInfo> targets() {
  std::vector<TargetInfo> list;
  for (const Preset& preset : presets()) list.push_back({preset.spec.name, preset.description});
  return list;
}

}  // namespace ingot
