#include "glow/options.h"

#include "glow/bundle_conventions.h"
#include "graph/custom_call.h"
#include "support/error.h"

namespace ingot::glow {
namespace {

constexpr std::string_view customDeclaration = R"(
/* The application defines this, for every custom operator. opAddr and opSize, which is in bytes, list opInp inputs and
 * then opOut outputs. The options are the model's own bytes. */
void {}(const char *type, const uint8_t *optsAddr, int optsSize, int opInp, int opOut,
    uint8_t **opAddr, int *opSize);
)";

/// Firmware that was written for Glow may call any name but a keyword.
std::string legalEntryName(std::string_view name) {
  const std::string legal = legalIdentifier(name);
  return isKeyword(legal) ? legalBundleName(legal) : legal;
}

}  // namespace

void translate(const CompileOptions& options, Conventions& conventions) {
  const DebugOptions& debug = options.debug;
  if (debug.callbacks == Callbacks::Glow) {
    if (debug.trace || !debug.tensorFolder.empty()) {
      usageError("--trace and --dump-tensors need Ingot's callbacks, not Glow's");
    }
    conventions.instruments = {callbacks(debug.instrument, /*infoIsInBundle=*/!options.bundle.glowConventions)};
  }
  conventions.instruments.push_back(dumps(debug.glowDumps));
  conventions.companions.push_back({callbackInfoFile, "ID   : ", beforeSymbol});
  conventions.customDeclarations[glowCustomFunction] = fmt::format(customDeclaration, glowCustomFunction);
  if (!options.bundle.glowConventions) return;
  conventions.entryName = legalEntryName;
  conventions.bundleName = legalIdentifier;
  conventions.hasManifest = conventions.checksWeights = conventions.marksConstants = false;
  conventions.describeLayout = describeLayout;
}

void describe(const Bundle& bundle, BundleInfo& info) {
  for (const auto& [name, text] : bundle.debugging.looseFiles) {
    if (name == callbackInfoFile) info.glowInstrumentInfo = text;
    if (name == dumpInfoFile) info.glowDumpInfo = text;
  }
}

}  // namespace ingot::glow
