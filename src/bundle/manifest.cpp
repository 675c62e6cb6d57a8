#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "bundle/bundle.h"
#include "bundle/stream_facts.h"
#include "lower/weights_hash.h"
#include "schedule/row_ports.h"

namespace ingot {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const Program& program, const std::vector<Placeholder>& tensors) {
  Json list = Json::array();
  for (const Placeholder& tensor : tensors) {
    Json& entry = list.emplace_back();
    entry["name"] = tensor.name;
    entry["dtype"] = nameOf(tensor.type.dtype);
    entry["shape"] = tensor.type.shape;
    if (tensor.rows) {
      entry["row_axis"] = tensor.rows->axis;
      entry["rows_at_once"] = trafficOf(program, tensor).rowsAtOnce;
    } else {
      const AddressSpace& space = program.regions[tensor.region];
      if (space.isBank()) entry["bank"] = space.name;
      if (space.isPort()) entry["parameter"] = space.parameter;
      entry["offset"] = tensor.offset;
    }
    entry["bytes"] = tensor.type.bytes();
    for (const auto& [axis, length, least] : tensor.varying) {
      entry["varying"].push_back({{"axis", axis}, {"length", length}, {"least", least}});
    }
    for (const StreamFact& fact : streamFactsOf(tensor, &tensors == &program.outputs)) entry[fact.key] = fact.value;
    if (!tensor.quantization) continue;
    entry["scale"] = tensor.quantization->scale;
    entry["zero_point"] = tensor.quantization->zeroPoint;
  }
  return list;
}

Json describe(const BundleEntry& entry) {
  const Program& program = entry.program;
  Json facts;
  facts["entry"] = entry.name;
  facts["inputs"] = describe(program, program.inputs);
  facts["outputs"] = describe(program, program.outputs);
  facts["states"] = describe(program, program.states);
  facts["inputs_survive"] = program.inputsSurvive;
  if (program.threads > 0) facts["threads"] = program.threads;
  if (!entry.labels.empty()) facts["labels"] = entry.labels;
  if (program.yieldCycles > 0) facts["yield_every"] = program.yieldCycles;
  if (const std::optional<int64_t> delay = largestDelayOf(program)) facts["delay"] = *delay;
  facts["macs"] = entry.macs;
  return facts;
}

Json describe(const Regions& regions) {
  Json memory;
  for (const AddressSpace& space : regions.shared()) {
    if (space.isBank()) {
      memory["banks"].push_back({{"name", space.name}, {"bytes", space.bytes}, {"capacity", *space.capacity}});
    } else {
      memory[space.name] = space.bytes;
    }
  }
  return memory;
}

}  // namespace

std::string manifestOf(const Bundle& bundle, const ObjectCode& code) {
  Json manifest;
  // A reader of the first format would call the entry with three regions.
  manifest["format"] = bundle.regions().hasBanks() || bundle.options.memory.portPointers ? 2 : 1;
  manifest["name"] = bundle.name;
  manifest["target"] = bundle.target.spec.name;
  manifest["api"] = bundle.isDynamic() ? "dynamic" : "static";
  manifest["memory"] = describe(bundle.regions());
  manifest["memory"].update(
      {{"alignment", bundle.regions().alignment}, {"stack", code.stackBytes}, {"code", code.codeBytes}});
  if (!code.stackIsKnown) manifest["memory"]["stack"] = nullptr;
  if (code.weightsId) manifest["weights_id"] = *code.weightsId;
  if (bundle.layoutId) manifest["layout_id"] = *bundle.layoutId;
  manifest["weights_embedded"] = bundle.options.bundle.weights.embed;
  manifest.update(describe(bundle.entries.front()));
  if (bundle.entries.size() > 1) {
    for (const BundleEntry& entry : bundle.entries) manifest["entries"].push_back(describe(entry));
  }
  for (const CodeFile& file : code.files) manifest["code_files"].push_back(file.name);
  manifest["helpers"] = code.helpers;
  manifest["libm"] = code.libmFunctions;
  manifest["custom_functions"] = code.customFunctions;
  manifest["custom_imports"] = code.bitcodeImports;
  if (!code.hooks.empty()) manifest["hooks"] = code.hooks;
  manifest["object_id"] = WeightsHash::of(code.file.text());
  // Where Ingot itself may run, and so be asked to load the bundle.
  if (bundle.target.architecture == Architecture::X86 || bundle.target.architecture == Architecture::AArch64) {
    manifest["features"] = fmt::format("{}", fmt::join(bundle.target.features, ","));
  }
  // A model's names need not be valid UTF-8.
  return manifest.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

}  // namespace ingot
