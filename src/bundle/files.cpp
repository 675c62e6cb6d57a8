// Which files a bundle has.
#include <algorithm>

#include "bundle/bundle.h"
#include "bundle/custom_operators.h"
#include "bundle/earlier_files.h"
#include "bundle/packages.h"
#include "bundle/report/report.h"
#include "bundle/weights.h"
#include "bundle/wrapper.h"
#include "support/error.h"
#include "support/output_files.h"

namespace ingot {
namespace {

constexpr std::pair<std::string_view, std::string_view> shippedFiles[] = {
#include "shipped_files_generated.h"
};

std::string_view shippedText(std::string_view wanted) {
  for (const auto& [name, text] : shippedFiles) {
    if (name == wanted) return text;
  }
  internalError("no such file is shipped");
}

void addShipped(OutputFiles& files, const std::string& name) {
  const std::string_view text = shippedText(name);
  // Each release knows the others' by the first line.
  files.retire(name, startsWith(std::string(text.substr(0, text.find('\n')))));
  files.add(name, text);
}

std::string webModuleOf(const Bundle& bundle, const ObjectCode& code) {
  const WeightsOptions& weights = bundle.options.bundle.weights;
  const bool callsOut = !code.hooks.empty() || !code.customFunctions.empty() || !bundle.debugging.callees.empty();
  const bool hasOtherRegions = bundle.regions().hasBanks() || bundle.options.memory.portPointers;
  if (callsOut || bundle.options.threads > 0 || hasOtherRegions || !bundle.conventions.hasManifest ||
      !bundle.options.bundle.resetEntry) {
    usageError("--emit web needs the plain entry, without --threads, banks, pointers or functions of yours");
  }
  if (std::ranges::count(bundle.entries, "memory", &BundleEntry::name) > 0)
    usageError("--emit web exports the module's memory as 'memory', so the entry needs another name");
  if (!weights.binary && !weights.embed) usageError("--emit web needs the weights embedded or as a binary file");
  return fmt::format("// The bundle {} for the web, written by Ingot. Do not edit.\n\nexport const manifest = {}{}",
                     bundle.name, manifestOf(bundle, code), shippedText("ingot_web.js"));
}

void addWeights(OutputFiles& files, const Bundle& bundle) {
  const WeightsOptions& weights = bundle.options.bundle.weights;
  if (weights.binary) {
    files.add(bundle.name + ".weights.bin", [&](const ByteSink& sink) { writeConstants(bundle, sink); });
  }
  if (weights.text && !bundle.isDynamic()) {
    files.add(bundle.name + ".weights.txt", [&](const ByteSink& sink) { writeConstantsAsText(bundle, sink); });
  }
}

void addDebugFiles(OutputFiles& files, const Bundle& bundle) {
  for (const auto& [name, text] : bundle.debugging.files) files.add(name, text);
  for (const std::string& name : bundle.debugging.shippedFiles) addShipped(files, name);
}

}  // namespace

void writeBundle(const Bundle& bundle, const ObjectCode& code, const std::filesystem::path& folder,
                 std::vector<std::filesystem::path> modelFiles) {
  const BundleOptions& options = bundle.options.bundle;
  for (const auto& more : {bundle.options.object.customBitcode, bundle.options.object.extraObjects}) {
    modelFiles.insert(modelFiles.end(), more.begin(), more.end());
  }
  OutputFiles files(folder, std::move(modelFiles));
  retireEarlierBundle(files, folder, bundle, code.files);
  // First, as they vouch for the others.
  if (bundle.conventions.hasManifest) files.add(bundle.name + ".json", manifestOf(bundle, code));
  files.add(bundle.name + ".h", headerOf(bundle, code));
  addWeights(files, bundle);
  if (options.wrapper) {
    files.add(bundle.name + "_instance.h", wrapperHeaderOf(bundle, code));
    files.add(bundle.name + "_instance.c", wrapperSourceOf(bundle, code));
  }
  if (options.report) files.add(bundle.name + ".html", reportOf(bundle, code));
  if (bundle.options.threads > 0) addShipped(files, "ingot_pool.h");
  if (needsCustomHeader(bundle, code)) addShipped(files, "ingot_custom.h");
  addDebugFiles(files, bundle);
  if (emits(bundle.options.object, Emit::Web)) files.add(bundle.name + ".js", webModuleOf(bundle, code));
  addPackage(files, bundle);
  // Last, so that where there is an object there is a whole bundle.
  for (const CodeFile& file : code.files) files.add(file.name, file.contents.span());
  files.commit();
}

}  // namespace ingot
