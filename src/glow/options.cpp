#include "glow/options.h"

#include <cmath>

#include "glow/bundle_conventions.h"
#include "glow/import/dialect.h"
#include "support/error.h"

namespace ingot::glow {
namespace {

constexpr const char* customFunction = "glow_tflite_custom_operator";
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

PortFormat givenFormat(const GlowInput& input) {
  const std::optional<DType> dtype = dtypeNamed(input.dtype);
  if (!dtype) usageError("'{}' is given the unknown type '{}'", input.name, input.dtype);
  if (!input.scale) return {*dtype};
  const auto scale = static_cast<float>(*input.scale);
  if (!std::isfinite(scale) || scale <= 0) usageError("'{}' cannot have the scale {}", input.name, *input.scale);
  if (!isInteger(*dtype) || Scalar::ofInteger(*dtype, input.zeroPoint).integer() != input.zeroPoint) {
    usageError("'{}' is {}, so it cannot have the zero point {}", input.name, input.dtype, input.zeroPoint);
  }
  return {*dtype, Quantization{scale, input.zeroPoint}};
}

}  // namespace

void translate(const ModelOptions& options, ImportOptions& importing) {
  for (const auto& [type, function] : options.customOperators.functions) {
    if (function == customFunction) usageError("--custom-op: {} has Glow's parameters, not Ingot's", function);
  }
  if (options.customOperators.glowCallback) importing.customOperators.fallback = customFunction;
  for (const GlowInput& input : options.glow.inputs) {
    if (!input.dtype.empty()) importing.inputFormats.emplace(input.name, givenFormat(input));
  }
  if (options.glow.enabled) importing.dialect = makeDialect(options.glow);
}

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
  conventions.customDeclarations[customFunction] = fmt::format(customDeclaration, customFunction);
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
