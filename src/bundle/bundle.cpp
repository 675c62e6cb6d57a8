#include "bundle/bundle.h"

#include <algorithm>
#include <bit>

#include "bundle/wrapper.h"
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

/// The states keep their places, and each inference still updates them.
void leaveStatesToCaller(Program& program) {
  std::ranges::move(program.states, std::back_inserter(program.inputs));
  program.states.clear();
  program.reset.clear();
}

}  // namespace

std::vector<EntryPoint> Bundle::entryPoints() const {
  std::vector<EntryPoint> points;
  for (const BundleEntry& entry : entries) points.push_back({entry.name, entry.program});
  return points;
}

std::vector<std::string> Bundle::symbols() const {
  std::vector<std::string> list;
  for (const BundleEntry& entry : entries) {
    list.push_back(entry.name);
    if (entry.program.threads > 0) list.push_back(parallelSymbol(entry.name));
    if (!entry.program.states.empty()) list.push_back(resetSymbol(entry.name));
  }
  if (options.bundle.wrapper) std::ranges::copy(wrapperSymbolsOf(*this), std::back_inserter(list));
  if (isDynamic()) list.push_back(configSymbol());
  if (options.bundle.weights.embed || options.bundle.wrapper) list.push_back(weightsSymbol());
  if (checksWeights()) list.push_back(weightsCheckSymbol());
  return list;
}

void checkBundleOptions(const BundleOptions& options) {
  if (options.alignment < 1 || options.alignment > largestAlignment ||
      !std::has_single_bit<uint64_t>(options.alignment)) {
    usageError("--alignment takes a power of two up to {}, not {}", largestAlignment, options.alignment);
  }
  if (!options.weights.section.empty() && !options.weights.embed) usageError("--weights-section needs --embed-weights");
  if (!options.wrapper) return;
  if (options.api == BundleApi::Dynamic) usageError("--wrapper has static buffers, so it needs the static API");
  if (!options.weights.embed && !options.weights.text) usageError("--wrapper needs the weights embedded or as text");
}

Bundle makeBundle(std::string name, std::vector<BundleEntry> entries, Target target, CompileOptions options) {
  Bundle bundle{std::move(name), std::move(entries), std::move(target), std::move(options)};
  if (!bundle.options.bundle.resetEntry) {
    for (BundleEntry& entry : bundle.entries) leaveStatesToCaller(entry.program);
  }
  checkSymbols(bundle);
  bundle.debugging = planDebugging(bundle.name, bundle.entryPoints(), bundle.options.debug);
  return bundle;
}

}  // namespace ingot
