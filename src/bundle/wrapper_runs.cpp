#include "bundle/wrapper_runs.h"

#include <algorithm>

#include <fmt/format.h>

#include "bundle/wrapper_regions.h"
#include "import/decompose/noise.h"
#include "schedule/calls.h"

namespace ingot {
namespace {

using fmt::arg;

constexpr std::string_view restartingCall = R"(  const int {2} = {0};
  /* An inference that was abandoned may have updated only some of the state. */
  if ({2} != 0) {1}_restart();
  return {2};
)";

constexpr std::string_view seedDefinition = R"(
void {entry}_seed(uint64_t seed) {{
{start}  for (int i = 0; i < 8; ++i) {region}[{offset} + i] = ((const uint8_t *)&seed)[i];
}}
)";

/// For a variable of the function that calls `exported`.
std::string unshadowing(const std::string& name, const Export& exported) {
  return name == exported.symbol ? name + "_" : name;
}

/// A run takes those of its entry's parameters that the wrapper has no memory for.
std::string prototypeOfRun(const Bundle& bundle, const BundleEntry& entry, const Export& exported) {
  const Signature signature = exported.signature();
  std::vector<std::string> parameters;
  for (const Parameter& parameter : std::span(signature).subspan(bundle.regions().shared().size()))
    parameters.push_back(parameter.declaration + unshadowing(parameter.name, exported).substr(parameter.name.size()));
  if (parameters.empty()) parameters.emplace_back("void");
  return fmt::format("int {}_run{}({})", entry.name, exported.job == Export::Job::ParallelInference ? "_parallel" : "",
                     fmt::join(parameters, ", "));
}

std::string callOfExport(const Bundle& bundle, const Export& exported) {
  std::vector<std::string> arguments{bundle.layoutId ? bundle.name + "_chosen_weights" : bundle.weightsSymbol()};
  for (const WrappedRegion& region : wrappedRegionsOf(bundle)) arguments.push_back(region.address());
  const Signature signature = exported.signature();
  for (const Parameter& parameter : std::span(signature).subspan(arguments.size()))
    arguments.push_back(unshadowing(parameter.name, exported));
  return fmt::format("{}({})", exported.symbol, fmt::join(arguments, ", "));
}

/// Null for a program that draws no random numbers.
const Placeholder* seedOf(const Program& program) {
  const auto state = std::ranges::find(program.states, seedName, &Placeholder::name);
  return state == program.states.end() || state->type != seedType() ? nullptr : &*state;
}

bool shareState(const BundleEntry& a, const BundleEntry& b) {
  const auto isSame = [](const Placeholder& x, const Placeholder& y) {
    return x.isShared && y.isShared && x.name == y.name && x.region == y.region && x.offset == y.offset;
  };
  return std::ranges::find_first_of(a.program.states, b.program.states, isSame) != a.program.states.end();
}

/// Entries that share states, directly or through others, begin, and begin again, all at once. In the bundle's order.
std::vector<const BundleEntry*> startingWith(const Bundle& bundle, const BundleEntry& entry) {
  std::vector entries{&entry};
  for (size_t i = 0; i < entries.size(); ++i) {
    for (const BundleEntry& other : bundle.entries) {
      if (std::ranges::count(entries, &other) == 0 && shareState(*entries[i], other)) entries.push_back(&other);
    }
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace

std::vector<std::string> runSymbolsOf(const BundleEntry& entry) {
  std::vector<std::string> names;
  for (const char* suffix : {"_run", "_run_parallel", "_restart", "_started"}) names.push_back(entry.name + suffix);
  if (seedOf(entry.program)) names.push_back(entry.name + "_seed");
  return names;
}

std::string declareRuns(const Bundle& bundle, const BundleEntry& entry) {
  const Program& program = entry.program;
  std::string text = fmt::format("\n/* Runs one inference{}. Gives 0 on success. */\n",
                                 program.inputsSurvive ? "" : ", which overwrites the inputs");
  for (const Export& exported : exportsOf({entry.name, program})) {
    if (exported.job != Export::Job::Reset) text += prototypeOfRun(bundle, entry, exported) + ";\n";
  }
  if (seedOf(program))
    text += fmt::format("/* Decides the random numbers of the runs that follow. */\nvoid {}_seed(uint64_t seed);\n",
                        entry.name);
  if (program.states.empty()) return text;
  return text + fmt::format(
                    "/* Makes the next run begin with the initial state, as the first does. */\n"
                    "void {}_restart(void);\n",
                    entry.name);
}

std::string defineRuns(const Bundle& bundle, const BundleEntry& entry, const std::string& stamp) {
  const std::vector<Export> exports = exportsOf({entry.name, entry.program});
  std::string text;
  std::string start = fmt::format("  {}();\n", stamp);
  if (!entry.program.states.empty()) {
    const std::vector<const BundleEntry*> together = startingWith(bundle, entry);
    const std::string started = together.front()->name + "_started";
    if (together.front() == &entry) text = fmt::format("\nstatic char {};\n", started);
    text += fmt::format("\nvoid {}_restart(void) {{ {} = 0; }}\n", entry.name, started);
    for (const BundleEntry* other : together) {
      const std::vector<Export> others = exportsOf({other->name, other->program});
      start += fmt::format("  if (!{}) {};\n", started,
                           callOfExport(bundle, *std::ranges::find(others, Export::Job::Reset, &Export::job)));
    }
    start += fmt::format("  {} = 1;\n", started);
  }
  if (const Placeholder* seed = seedOf(entry.program)) {
    text += fmt::format(fmt::runtime(seedDefinition), arg("entry", entry.name), arg("start", start),
                        arg("offset", seed->offset),
                        arg("region", wrappedRegionOf(bundle, bundle.regions()[seed->region]).address()));
  }
  const bool mayLoseState = !entry.program.states.empty() && !hooksOf(entry.program).empty();
  for (const Export& exported : exports) {
    if (exported.job == Export::Job::Reset) continue;
    const std::string call = callOfExport(bundle, exported);
    text += fmt::format(
        "\n{} {{\n{}{}}}\n", prototypeOfRun(bundle, entry, exported), start,
        mayLoseState ? fmt::format(fmt::runtime(restartingCall), call, entry.name, unshadowing("status", exported))
                     : fmt::format("  return {};\n", call));
  }
  return text;
}

}  // namespace ingot
