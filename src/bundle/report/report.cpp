// The page's scripts draw everything from one JSON value, so no text of the model's is ever parsed as HTML.
#include "bundle/report/report.h"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "bundle/report/causes.h"
#include "cycles/board.h"
#include "schedule/regions.h"
#include "support/error.h"
#include "support/json.h"

namespace ingot {
namespace {

using Facts = nlohmann::ordered_json;

constexpr std::pair<std::string_view, std::string_view> pageFiles[] = {
#include "report_files_generated.h"
};

std::string_view pageFile(std::string_view wanted) {
  const auto* found = std::ranges::find(pageFiles, wanted, [](const auto& file) { return file.first; });
  ensure(found != std::end(pageFiles), "the report's page names a missing file");
  return found->second;
}

std::string_view purposeName(Purpose purpose) {
  constexpr std::string_view names[] = {"weights", "table", "input", "output", "state", "activation", "scratch"};
  return names[static_cast<int>(purpose)];
}

Facts tensorFacts(const Program& program) {
  Facts list = Facts::array();
  const auto add = [&](std::string_view role, const std::vector<Placeholder>& tensors) {
    for (const Placeholder& tensor : tensors) {
      list.push_back({{"role", role},
                      {"name", tensor.name},
                      {"type", toString(tensor.type)},
                      {"offset", tensor.offset},
                      {"bytes", tensor.type.bytes()}});
      if (const AddressSpace& space = program.regions[tensor.region]; space.isBank() || space.isPort())
        list.back()[space.isBank() ? "bank" : "parameter"] = space.name;
      if (const auto& quantization = tensor.quantization) {
        list.back().update({{"scale", quantization->scale}, {"zeroPoint", quantization->zeroPoint}});
      }
    }
  };
  add("input", program.inputs);
  add("output", program.outputs);
  add("state", program.states);
  return list;
}

/// Those of the working region, or of the banks, that take room at some time.
Facts bufferFacts(const Program& program, const Timeline& timeline) {
  Facts list = Facts::array();
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    if (!isWorking(program, buffer.region) || buffer.bytes == 0 || timeline.lifetimes[i].size() == 0) continue;
    list.push_back({{"id", i},
                    {"name", buffer.name},
                    {"purpose", purposeName(timeline.purposes[i])},
                    {"offset", buffer.offset},
                    {"bytes", buffer.bytes},
                    {"from", timeline.lifetimes[i].begin},
                    {"to", timeline.lifetimes[i].end}});
    if (program.regions.hasBanks()) list.back()["bank"] = program.regions[buffer.region].name;
  }
  return list;
}

Facts layerFacts(const Program& program, const Timeline& timeline) {
  Facts list = Facts::array();
  for (size_t i = 0; i < program.layers.size(); ++i) {
    const Layer& layer = program.layers[i];
    const Timeline::LayerUse& use = timeline.layers[i];
    if (use.writes.empty()) continue;
    int64_t constantBytes = 0;
    for (const int read : use.reads) {
      if (program.isConstant(read)) constantBytes += program.buffers[read].bytes;
    }
    list.push_back({{"id", i},
                    {"sources", layer.sources},
                    {"kernel", layer.description},
                    {"result", toString(layer.result)},
                    {"runs", use.runs},
                    {"macsPerRun", layer.macs},
                    {"cycles", std::round(use.cycles)},
                    {"constantBytes", constantBytes},
                    {"resultBytes", layer.result.bytes()},
                    {"writes", use.writes}});
  }
  return list;
}

Facts entryFacts(const BundleEntry& entry, const Timeline& timeline) {
  const Program& program = entry.program;
  Facts columns = Facts::array();
  for (const auto& [layer, usedBytes] : timeline.columns) {
    columns.push_back({{"layer", layer ? Facts(*layer) : Facts()}, {"used", usedBytes}});
  }
  Facts loops = Facts::array();
  for (const auto& [range, trips, byRows] : timeline.loops) {
    loops.push_back({{"from", range.begin}, {"to", range.end}, {"trips", trips}, {"byRows", byRows}});
  }
  return {{"name", entry.name},
          {"macs", entry.macs},
          {"quantization", entry.quantization ? jsonOf(*entry.quantization) : Facts()},
          {"region", program.regions.hasBanks() ? "" : program.regions[workingRegion(program)].name},
          {"peak", timeline.peak},
          {"tensors", tensorFacts(program)},
          {"columns", std::move(columns)},
          {"loops", std::move(loops)},
          {"buffers", bufferFacts(program, timeline)},
          {"layers", layerFacts(program, timeline)}};
}

std::string_view goalName(Optimize optimize) {
  return optimize == Optimize::Ram ? "RAM" : optimize == Optimize::Size ? "size" : "speed";
}

/// Null for a processor that is no microcontroller.
Facts timeFacts(const Target& target) {
  if (!target.has("mclass")) return {};
  const cycles::CoreModel* core = cycles::modelOf(target.spec.cpu);
  // The cost model takes a Cortex-M55 without Helium for an M4.
  if (!core || (core->family == cycles::Family::Helium && !target.has("mve"))) return {{"modelled", false}};
  return {{"modelled", true},
          {"megahertz", core->common.megahertz},
          {"waitStates", core->common.waitStates},
          {"error", core->errorOfEstimate}};
}

Facts ramFacts(const Regions& regions) {
  Facts list = Facts::array();
  for (const AddressSpace& space : regions.spaces) {
    if (!space.isRam()) continue;
    list.push_back({{"name", space.name}, {"bytes", space.bytes}});
    if (space.isBank()) list.back()["capacity"] = *space.capacity;
  }
  return list;
}

Facts bundleFacts(const Bundle& bundle, const ObjectCode& code) {
  std::vector<Timeline> timelines;
  Facts entries = Facts::array();
  for (const BundleEntry& entry : bundle.entries) {
    entries.push_back(entryFacts(entry, timelines.emplace_back(timelineOf(entry.program))));
  }
  Causes causes = causesOf(bundle, timelines);
  std::map<Purpose, int64_t>& bytes = causes.bytes;
  const CompileOptions& options = bundle.options;
  return {{"name", bundle.name},
          {"target", bundle.target.spec.name},
          {"goal", goalName(options.optimize)},
          {"threads", options.threads},
          {"ramLimit", options.ramLimit ? Facts(*options.ramLimit) : Facts()},
          {"flashLimit", options.flashLimit ? Facts(*options.flashLimit) : Facts()},
          {"time", timeFacts(bundle.target)},
          {"regions", ramFacts(bundle.regions())},
          {"constants", bundle.regions().flash()},
          {"flash",
           {{"weights", bytes[Purpose::Weights]},
            {"table", bytes[Purpose::Table]},
            {"padding", causes.padding},
            {"code", code.codeBytes}}},
          {"ram",
           {{"input", bytes[Purpose::Input] + bytes[Purpose::Output]},
            {"state", bytes[Purpose::State]},
            {"activation", bytes[Purpose::Activation]},
            {"scratch", bytes[Purpose::Scratch]},
            {"fragmentation", causes.fragmentation},
            {"stack", code.stackBytes}}},
          {"entries", std::move(entries)}};
}

/// Only a '<' could end the script element that holds it. A model's names need not be valid UTF-8.
std::string forScriptElement(const Facts& facts) {
  std::string safe;
  for (const char c : facts.dump(-1, ' ', /*ensure_ascii=*/true, Facts::error_handler_t::replace)) {
    c == '<' ? safe += "\\u003c" : safe += c;
  }
  return safe;
}

}  // namespace

std::string reportOf(const Bundle& bundle, const ObjectCode& code) {
  std::string page;
  std::string_view rest = pageFile("page.html");
  for (size_t open = rest.find("{{"); open != std::string_view::npos; open = rest.find("{{")) {
    const size_t close = rest.find("}}", open);
    const std::string_view slot = rest.substr(open + 2, close - open - 2);
    page += rest.substr(0, open);
    page += slot == "facts" ? forScriptElement(bundleFacts(bundle, code)) : pageFile(slot);
    rest.remove_prefix(close + 2);
  }
  return page.append(rest);
}

}  // namespace ingot
