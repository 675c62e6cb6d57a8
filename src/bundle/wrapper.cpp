#include "bundle/wrapper.h"

#include <algorithm>

#include <fmt/format.h>

#include "bundle/names.h"
#include "bundle/wrapper_regions.h"
#include "bundle/wrapper_runs.h"
#include "bundle/wrapper_tensors.h"

namespace ingot {
namespace {

using fmt::arg;

constexpr std::string_view wrapperHeader =
    R"(/* One instance of the bundle {name} in static memory, written by Ingot. Do not edit.
 * Link {name}_instance.c and the bundle's object. Fill the inputs, run, and read the outputs. */
#ifndef INGOT_INSTANCE_{prefix}H
#define INGOT_INSTANCE_{prefix}H

#include <stddef.h>

#include "{name}.h"

#ifdef __cplusplus
extern "C" {{
#endif
{hidden}
{unions}/* Does nothing. Only the object that was compiled with this wrapper has it, so no other links. */
void {stamp}(void);
{update}{entries}{shown}
#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view wrapperSource = R"(/* Written by Ingot. Do not edit. */
#include "{name}_instance.h"

/* Define these to place a region, as in -D{example}='__attribute__((section(".dtcm")))'. */
{attributes}
{regions}{weights}{update}{entries})";

constexpr std::string_view updateDeclarations = R"(
/* The weights that the runs use: at first, those that the firmware was built with. */
const uint8_t *{name}_current_weights(void);
/* Checks other weights as {check} does, and gives its result, or 3 if they are not aligned to
 * {prefix}MEM_ALIGN. After 0, the runs use them where they lie, and begin with the initial state. */
int {name}_use_weights(const uint8_t *weights);
)";

constexpr std::string_view updateDefinitions = R"(
const uint8_t *{name}_current_weights(void) {{ return {name}_chosen_weights; }}

int {name}_use_weights(const uint8_t *weights) {{
  const int verdict = (uintptr_t)weights % {prefix}MEM_ALIGN != 0 ? 3 : {check}(weights);
  if (verdict != 0) return verdict;
  {name}_chosen_weights = weights;
{restarts}  return 0;
}}
)";

constexpr std::string_view weightsFromText = R"(GLOW_MEM_ALIGN({prefix}MEM_ALIGN) static const uint8_t {weights}[] = {{
#include "{name}.weights.txt"
{filler}}};
)";

std::string visibilityPragma(const Bundle& bundle, std::string_view change) {
  if (!bundle.options.object.hideSymbols) return "";
  return fmt::format("\n#if defined(__GNUC__) && !defined(_WIN32)\n#pragma GCC visibility {}\n#endif\n", change);
}

/// Nothing unless the bundle is updatable.
std::string textOfUpdate(const Bundle& bundle, std::string_view pattern) {
  if (!bundle.layoutId) return "";
  std::string restarts;
  for (const BundleEntry& entry : bundle.entries) {
    if (!entry.program.states.empty()) restarts += fmt::format("  {}_restart();\n", entry.name);
  }
  return fmt::format(fmt::runtime(pattern), arg("name", bundle.name), arg("prefix", macroPrefix(bundle.name)),
                     arg("check", bundle.weightsCheckSymbol()), arg("restarts", restarts));
}

}  // namespace

std::vector<std::string> wrapperSymbolsOf(const Bundle& bundle) {
  std::vector<std::string> names;
  for (const WrappedRegion& region : wrappedRegionsOf(bundle)) {
    names.insert(names.end(), {region.attribute, region.variable});
    if (!region.unionType.empty()) names.push_back(region.unionType);
  }
  for (const char* suffix : {"_current_weights", "_use_weights", "_chosen_weights"}) {
    if (bundle.options.model.updatable) names.push_back(bundle.name + suffix);
  }
  for (const BundleEntry& entry : bundle.entries) std::ranges::move(runSymbolsOf(entry), std::back_inserter(names));
  return names;
}

std::string wrapperHeaderOf(const Bundle& bundle, const ObjectCode& code) {
  std::string entries = declareTensors(bundle);
  for (const BundleEntry& entry : bundle.entries) entries += declareRuns(bundle, entry);
  return fmt::format(fmt::runtime(wrapperHeader), arg("hidden", visibilityPragma(bundle, "push(hidden)")),
                     arg("shown", visibilityPragma(bundle, "pop")), arg("name", bundle.name),
                     arg("prefix", macroPrefix(bundle.name)), arg("unions", declareUnions(bundle)),
                     arg("stamp", code.stamp), arg("update", textOfUpdate(bundle, updateDeclarations)),
                     arg("entries", entries));
}

std::string wrapperSourceOf(const Bundle& bundle, const ObjectCode& code) {
  const std::string prefix = macroPrefix(bundle.name);
  const std::vector<WrappedRegion> wrapped = wrappedRegionsOf(bundle);
  std::string attributes;
  std::string regions;
  for (const auto& [space, variable, unionType, attribute] : wrapped) {
    attributes += fmt::format("#ifndef {0}\n#define {0}\n#endif\n", attribute);
    regions += fmt::format("GLOW_MEM_ALIGN({}MEM_ALIGN) {} ", prefix, attribute);
    regions += unionType.empty() ? fmt::format("static uint8_t {}[{}];\n", variable, arraySize(space.bytes))
                                 : fmt::format("union {} {};\n", unionType, variable);
  }
  std::string weights;
  if (!bundle.options.bundle.weights.embed) {
    weights =
        fmt::format(fmt::runtime(weightsFromText), arg("name", bundle.name), arg("prefix", prefix),
                    arg("weights", bundle.weightsSymbol()), arg("filler", bundle.regions().flash() == 0 ? "0" : ""));
  }
  if (bundle.layoutId)
    weights += fmt::format("static const uint8_t *{}_chosen_weights = {};\n", bundle.name, bundle.weightsSymbol());
  std::string entries;
  for (const BundleEntry& entry : bundle.entries) entries += defineRuns(bundle, entry, code.stamp);
  const WrappedRegion& fastest = bundle.regions().hasBanks() ? wrapped.front() : wrapped.back();
  return fmt::format(fmt::runtime(wrapperSource), arg("name", bundle.name), arg("example", fastest.attribute),
                     arg("attributes", attributes), arg("regions", regions), arg("weights", weights),
                     arg("update", textOfUpdate(bundle, updateDefinitions)), arg("entries", entries));
}

}  // namespace ingot
