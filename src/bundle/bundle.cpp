#include "bundle/bundle.h"

#include "bundle/weights.h"
#include "support/output_files.h"

namespace ingot {
namespace {

constexpr std::pair<const char*, std::string_view> poolFiles[] = {
#include "shipped_files_generated.h"
};

}  // namespace

void writeBundle(const Bundle& bundle, const std::filesystem::path& folder) {
  OutputFiles files(folder);
  files.add(bundle.name + ".weights.bin",
            [&](const ByteSink& sink) { writeConstants(bundle.program, bundle.target, sink); });
  files.add(bundle.name + ".weights.txt",
            [&](const ByteSink& sink) { writeConstantsAsText(bundle.program, bundle.target, sink); });
  files.add(bundle.name + ".h", headerOf(bundle));
  files.add(bundle.name + ".json", manifestOf(bundle));
  if (bundle.program.threads > 0) {
    for (const auto& [name, text] : poolFiles) files.add(name, text);
  }
  // Last, so that where there is an object there is a whole bundle.
  files.add(bundle.name + ".o", bundle.code.file.span());
  files.commit();
}

}  // namespace ingot
