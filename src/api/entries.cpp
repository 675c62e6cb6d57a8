#include "api/entries.h"

#include <array>

#include "api/announce.h"
#include "api/ram_limit.h"
#include "bundle/names.h"
#include "schedule/entries.h"
#include "support/error.h"

namespace ingot {
namespace {

using NameRule = std::string (*)(std::string_view);

std::string chooseName(const std::string& wanted, const ModelSource& model, NameRule legal, std::string_view what,
                       std::vector<std::string>& notes) {
  std::string name = legal(wanted.empty() ? model.path().stem().string() : wanted);
  if (!wanted.empty() && name != wanted) {
    notes.push_back(fmt::format("'{}' cannot name a C function, so the {} is {}", wanted, what, name));
  }
  return name;
}

void addModel(ScheduledBundle& result, const Entry& entry, const CompileOptions& options) {
  announce(options, "reading the model");
  ImportedModel imported = importWith(entry.model, entry.options);
  if (!entry.model.contents()) result.files.push_back(entry.model.path());
  result.files.insert(result.files.end(), imported.externalFiles.begin(), imported.externalFiles.end());
  withContext(entry.model.path().string(), [&] {
    result.models.push_back(infoOf(imported));
    announce(options, "optimising");
    result.graphs.push_back(optimize(std::move(imported.graph), optimizeOptionsOf(options)));
  });
}

}  // namespace

ScheduledBundle scheduleBundle(std::span<const Entry> entries, const CompileOptions& options, const std::string& name) {
  if (entries.empty()) usageError("a bundle needs at least one entry");
  if (entries.size() > 1 && name.empty()) usageError("a bundle of several entries needs a --name");
  checkBundleOptions(options.bundle);
  const Target target = targetOf(options.target);
  const ScheduleOptions scheduling = scheduleOptionsOf(options);

  const bool asGlow = options.bundle.glowConventions;
  const NameRule entryRule = asGlow ? legalGlowEntryName : legalBundleName;
  const NameRule bundleRule = asGlow ? legalIdentifier : legalBundleName;

  ScheduledBundle result;
  std::vector<std::string> symbols;
  for (const Entry& entry : entries) {
    addModel(result, entry, options);
    symbols.push_back(chooseName(entry.name, entry.model, entryRule, "entry", result.models.back().notes));
  }
  const bool namedAsEntry = name.empty() || (name == entries.front().name && !asGlow);
  const std::string bundleName =
      namedAsEntry ? symbols.front()
                   : chooseName(name, entries.front().model, bundleRule, "bundle", result.models.front().notes);

  announce(options, "choosing kernels and planning memory");
  result.bundle = withContext(subjectOf(entries, name), [&] {
    return scheduleGraphs(bundleName, symbols, result.graphs, target, scheduling, options);
  });
  return result;
}

Bundle scheduleGraphs(const std::string& name, std::span<const std::string> symbols, std::span<const Graph> graphs,
                      const Target& target, ScheduleOptions scheduling, const CompileOptions& options) {
  const auto scheduleWithin = [&](std::optional<int64_t> regionBytes) {
    scheduling.ramLimit = regionBytes;
    std::vector<BundleEntry> entries;
    for (Program& program : scheduleEntries(graphs, target, scheduling)) {
      const size_t i = entries.size();
      entries.push_back({symbols[i], std::move(program), countMacs(graphs[i])});
    }
    return makeBundle(name, std::move(entries), target, options);
  };
  return options.ramLimit ? fitBundle(*options.ramLimit, scheduleWithin) : scheduleWithin(std::nullopt);
}

std::string subjectOf(std::span<const Entry> entries, const std::string& name) {
  return entries.size() == 1 ? entries.front().model.path().string() : name;
}

ScheduledModel scheduleModel(const ModelSource& model, const CompileOptions& options) {
  auto [models, graphs, bundle, files] = scheduleBundle(std::array{Entry{"", model, options.model}}, options, "");
  return {std::move(models.front()), std::move(bundle.target), std::move(graphs.front()),
          std::move(bundle.entries.front().program)};
}

}  // namespace ingot
