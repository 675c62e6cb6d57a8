#include "api/entries.h"

#include "bundle/names.h"
#include "support/error.h"

namespace ingot {
namespace {

std::string chooseName(const std::string& wanted, const ModelSource& model, std::string_view what,
                       std::vector<std::string>& notes) {
  std::string name = legalBundleName(wanted.empty() ? model.path().stem().string() : wanted);
  if (!wanted.empty() && name != wanted) {
    notes.push_back(fmt::format("'{}' cannot name a C function, so the {} is {}", wanted, what, name));
  }
  return name;
}

}  // namespace

ScheduledBundle scheduleBundle(std::span<const Entry> entries, const CompileOptions& options, const std::string& name) {
  if (entries.empty()) usageError("a bundle needs at least one entry");
  if (entries.size() > 1 && name.empty()) usageError("a bundle of several entries needs a --name");
  if (entries.size() > 1 && options.ramLimit) usageError("--ram-limit takes one entry; try --optimize ram");
  checkBundleOptions(options.bundle);

  ScheduledBundle result;
  std::vector<BundleEntry> scheduled;
  for (const Entry& entry : entries) {
    CompileOptions own = options;
    own.model = entry.options;
    ScheduledModel model = scheduleModel(entry.model, own, /*sharesRegions=*/entries.size() > 1);
    const std::string symbol = chooseName(entry.name, entry.model, "entry", model.info.notes);
    scheduled.push_back({symbol, std::move(model.program), countMacs(model.graph)});
    result.models.push_back(std::move(model.info));
    result.graphs.push_back(std::move(model.graph));
  }
  const bool namedAsEntry = name.empty() || name == entries.front().name;
  std::string bundleName = namedAsEntry
                               ? scheduled.front().name
                               : chooseName(name, entries.front().model, "bundle", result.models.front().notes);
  result.bundle = makeBundle(std::move(bundleName), std::move(scheduled), targetOf(options.target), options);
  return result;
}

}  // namespace ingot
