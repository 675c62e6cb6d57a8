// Which files a bundle has.
#include <algorithm>

#include "bundle/bundle.h"
#include "bundle/custom_operators.h"
#include "bundle/debug/callbacks.h"
#include "bundle/debug/glow_info.h"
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

void addShipped(OutputFiles& files, std::string_view wanted) {
  for (const auto& [name, text] : shippedFiles) {
    if (name == wanted) return files.add(std::string(name), text);
  }
  internalError("no such file is shipped");
}

void addWeights(OutputFiles& files, const Bundle& bundle) {
  const WeightsOptions& weights = bundle.options.bundle.weights;
  // Those of an earlier compilation would not fit the new object.
  files.remove(bundle.name + ".weights.bin");
  files.remove(bundle.name + ".weights.txt");
  if (weights.binary) {
    files.add(bundle.name + ".weights.bin", [&](const ByteSink& sink) { writeConstants(bundle, sink); });
  }
  if (weights.text && !bundle.isDynamic()) {
    files.add(bundle.name + ".weights.txt", [&](const ByteSink& sink) { writeConstantsAsText(bundle, sink); });
  }
}

void addCode(OutputFiles& files, const Bundle& bundle, const ObjectCode& code, const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> inputs = bundle.options.object.customBitcode;
  inputs.insert(inputs.end(), bundle.options.object.extraObjects.begin(), bundle.options.object.extraObjects.end());
  const auto isInput = [&](const std::string& name) {
    std::error_code missing;
    return std::ranges::any_of(inputs, [&](const auto& input) { return equivalent(input, folder / name, missing); });
  };
  // Earlier code, in any form, would not suit the new header and weights.
  std::vector<std::string> earlier = codeFilesIn(folder / (bundle.name + ".json"));
  earlier.push_back(bundle.name + ".o");
  for (const std::string& name : earlier) {
    if (!isInput(name)) files.remove(name);
  }
  for (const CodeFile& file : code.files) {
    if (isInput(file.name)) usageError("the bundle would replace its own input {}", (folder / file.name).string());
    files.add(file.name, file.contents.span());
  }
}

void addDebugFiles(OutputFiles& files, const Bundle& bundle) {
  const DebugOptions& options = bundle.options.debug;
  const Debugging& debugging = bundle.debugging;
  const std::string table = bundle.name + ".layers.jsonl";
  // Those of an earlier compilation would explain another object.
  files.remove(listingFileOf(bundle.name));
  files.remove(table);
  if (options.debugInfo) files.add(listingFileOf(bundle.name), debugging.listing);
  if (debugging.plan.beforeSymbol.empty()) return;
  if (options.callbacks == Callbacks::Glow) {
    if (!bundle.options.bundle.glowConventions) files.add("instrument-ir.info", glowInstrumentInfo(debugging.layers));
    return;
  }
  files.add(table, layerTableOf(debugging.layers));
  addShipped(files, "ingot_observer.h");
  if (options.trace || !options.tensorFolder.empty()) {
    files.add(bundle.name + "_observer.c", observerSourceOf(bundle.name, debugging, options));
  }
}

}  // namespace

void writeBundle(const Bundle& bundle, const ObjectCode& code, const std::filesystem::path& folder) {
  const BundleOptions& options = bundle.options.bundle;
  OutputFiles files(folder);
  addWeights(files, bundle);
  files.add(bundle.name + ".h", headerOf(bundle, code));
  if (!options.glowConventions) files.add(bundle.name + ".json", manifestOf(bundle, code));
  if (options.wrapper) {
    files.add(bundle.name + "_instance.h", wrapperHeaderOf(bundle));
    files.add(bundle.name + "_instance.c", wrapperSourceOf(bundle));
  }
  if (isReport(folder / (bundle.name + ".html"))) files.remove(bundle.name + ".html");
  if (options.report) files.add(bundle.name + ".html", reportOf(bundle, code));
  if (bundle.options.threads > 0) addShipped(files, "ingot_pool.h");
  if (needsCustomHeader(code)) addShipped(files, "ingot_custom.h");
  addDebugFiles(files, bundle);
  // Last, so that where there is an object there is a whole bundle.
  addCode(files, bundle, code, folder);
  files.commit();
}

}  // namespace ingot
