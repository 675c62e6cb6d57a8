#include "bundle/bundle.h"

#include <algorithm>
#include <bit>

#include "bundle/wrapper.h"
#include "kernels/hooks.h"
#include "schedule/calls.h"
#include "support/error.h"

namespace ingot {
namespace {

/// The most that every object format can ask of a section.
constexpr int64_t largestAlignment = 8192;

void checkSymbols(const Bundle& bundle) {
  std::vector<std::string> symbols = bundle.symbols();
  std::ranges::sort(symbols);
  const auto twice = std::ranges::adjacent_find(symbols);
  if (twice != symbols.end()) usageError("the bundle would define {} twice; name its entries with --entry", *twice);
}

}  // namespace

std::vector<EntryPoint> Bundle::entryPoints() const {
  std::vector<EntryPoint> points;
  for (const BundleEntry& entry : entries) points.push_back({entry.name, entry.program});
  return points;
}

std::vector<std::string> Bundle::symbols() const {
  std::vector<std::string> list;
  for (const EntryPoint& entry : entryPoints()) {
    for (const Export& exported : exportsOf(entry)) list.push_back(exported.symbol);
    for (const Hook hook : hooksOf(entry.program)) list.push_back(hookSymbol(entry.name, hook));
  }
  if (options.bundle.wrapper) std::ranges::copy(wrapperSymbolsOf(*this), std::back_inserter(list));
  if (isDynamic()) list.push_back(configSymbol());
  if (options.bundle.weights.embed || options.bundle.wrapper) list.push_back(weightsSymbol());
  if (conventions.checksWeights) list.push_back(weightsCheckSymbol());
  return list;
}

void checkBundleOptions(const CompileOptions& all, const Conventions& conventions) {
  const BundleOptions& options = all.bundle;
  const MemoryOptions& memory = all.memory;
  if (const char* flag = !memory.banks.empty() ? "--bank" : memory.portPointers ? "--port-pointers" : nullptr) {
    if (options.api == BundleApi::Dynamic)
      usageError("NAME_config knows three regions, so {} needs the static API", flag);
    if (conventions.describeLayout) usageError("{} needs Ingot's own header", flag);
  }
  if (memory.portPointers && memory.sharePorts) usageError("--port-pointers leaves no ports for --share-ports");
  if (!options.resetEntry && (memory.portPointers || memory.sharePorts || !memory.banks.empty()))
    usageError("banks, pointers and shared ports keep only the states that an entry resets");
  if (options.alignment < 1 || options.alignment > largestAlignment ||
      !std::has_single_bit<uint64_t>(options.alignment)) {
    usageError("--alignment takes a power of two up to {}, not {}", largestAlignment, options.alignment);
  }
  if (!options.weights.section.empty() && !options.weights.embed) usageError("--weights-section needs --embed-weights");
  if (!options.wrapper) return;
  if (options.api == BundleApi::Dynamic) usageError("--wrapper has static buffers, so it needs the static API");
  if (!options.weights.embed && !options.weights.text) usageError("--wrapper needs the weights embedded or as text");
}

Bundle makeBundle(std::string name, std::vector<BundleEntry> entries, Target target, CompileOptions options,
                  Conventions conventions) {
  Bundle bundle{std::move(name), std::move(entries), std::move(target), std::move(options), std::move(conventions)};
  checkSymbols(bundle);
  if (bundle.options.model.updatable) bundle.layoutId = layoutIdOf(bundle);
  bundle.debugging =
      planDebugging(bundle.name, bundle.entryPoints(), bundle.options.debug.debugInfo, bundle.conventions.instruments);
  return bundle;
}

}  // namespace ingot
