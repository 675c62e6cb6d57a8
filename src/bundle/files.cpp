// Which files a bundle has.
#include "bundle/bundle.h"
#include "bundle/custom_operators.h"
#include "bundle/earlier_files.h"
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
    if (name != wanted) continue;
    // Each release knows the others' by the first line.
    files.retire(std::string(name), startsWith(std::string(text.substr(0, text.find('\n')))));
    return files.add(std::string(name), text);
  }
  internalError("no such file is shipped");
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
  // Last, so that where there is an object there is a whole bundle.
  for (const CodeFile& file : code.files) files.add(file.name, file.contents.span());
  files.commit();
}

}  // namespace ingot
