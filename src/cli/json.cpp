#include "cli/json.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/print.h"
#include "support/json.h"
#include "support/number.h"

namespace ingot::cli {
namespace {

using Json = nlohmann::ordered_json;

void printValue(const Json& json) {
  // A model's names need not be valid UTF-8.
  fmt::print("{}\n", json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
}

Json valuesOf(const Array& array) {
  Json values = Json::array();
  for (int64_t i = 0, count = elementsOf(array); i < count; ++i) {
    const std::string text = elementText(array, i);
    values.push_back(array.dtype.starts_with("float") ? jsonOf(numberIn<double>(text)) : Json::parse(text));
  }
  return values;
}

Json describe(const TensorInfo& tensor) {
  Json json{{"name", tensor.name}, {"dtype", tensor.dtype}, {"shape", tensor.shape}, {"bytes", tensor.bytes}};
  if (tensor.scale) json.update({{"scale", jsonOf(tensor.scale)}, {"zero_point", tensor.zeroPoint}});
  if (!tensor.labels.empty()) json["labels"] = tensor.labels;
  for (const auto& [axis, length, least] : tensor.varying) {
    json["varying"].push_back({{"axis", axis}, {"length", length}, {"least", least}});
  }
  if (const std::optional<Streaming>& streaming = tensor.streaming) {
    json.update(streaming->axis ? Json{{"stream_axis", *streaming->axis}, {"delay", streaming->delay}}
                                : Json{{"window", streaming->window}});
  }
  if (!tensor.signatureName.empty()) json["signature_name"] = tensor.signatureName;
  return json;
}

Json describe(const DeclaredTensor& tensor) {
  Json json{{"name", tensor.name}, {"dtype", tensor.dtype}, {"shape", tensor.shape ? Json(*tensor.shape) : Json()}};
  if (!tensor.signatureName.empty()) json["signature_name"] = tensor.signatureName;
  return json;
}

template <typename Tensor>
Json describe(const std::vector<Tensor>& tensors) {
  Json list = Json::array();
  for (const Tensor& tensor : tensors) list.push_back(describe(tensor));
  return list;
}

Json withSignatures(Json json, const auto& model) {
  if (!model.signatures.empty()) json.update({{"signature", model.signature}, {"signatures", model.signatures}});
  return json;
}

Json describe(const ModelInfo& model) {
  Json json = withSignatures({{"format", model.format},
                              {"inputs", describe(model.inputs)},
                              {"outputs", describe(model.outputs)},
                              {"states", describe(model.states)},
                              {"weight_bytes", model.weightBytes},
                              {"macs", model.macs},
                              {"operators", model.operatorCounts},
                              {"notes", model.notes}},
                             model);
  if (model.quantization) json["quantization"] = jsonOf(*model.quantization);
  return json;
}

Json describePlacement(const BufferTable& table, const std::vector<int64_t>& offsets) {
  Json list = Json::array();
  for (size_t i = 0; i < offsets.size(); ++i) {
    const LiveBuffer& buffer = table.buffers[i];
    list.push_back({{"id", table.ids[i]},
                    {"lower", buffer.lower},
                    {"upper", buffer.upper},
                    {"size", buffer.size},
                    {"offset", offsets[i]}});
  }
  return list;
}

}  // namespace

void addJsonFlag(Command& command, bool& json) { command.addSwitch("--json", "Print JSON instead of text", json); }

void printJson(const ModelInfo& model) { printValue(describe(model)); }

void printJson(const ModelOutline& model, const Error& refusal) {
  printValue(withSignatures({{"format", model.format},
                             {"inputs", describe(model.inputs)},
                             {"outputs", describe(model.outputs)},
                             {"operators", model.operatorCounts},
                             {"error", refusal.what()}},
                            model));
}

void printJson(const BundleInfo& bundle, const std::filesystem::path& folder) {
  Json entries = Json::array();
  for (const EntryInfo& entry : bundle.entries) {
    entries.push_back({{"name", entry.name}, {"macs", entry.macs}, {"model", describe(entry.model)}});
  }
  Json facts = {{"name", bundle.name},
                {"folder", folder.string()},
                {"target", bundle.target},
                {"ram", bundle.mutableBytes + bundle.activationBytes + bundle.stackBytes},
                {"flash", bundle.constantBytes + bundle.codeBytes},
                {"memory",
                 {{"constants", bundle.constantBytes},
                  {"mutable", bundle.mutableBytes},
                  {"activations", bundle.activationBytes},
                  {"stack", bundle.stackBytes},
                  {"code", bundle.codeBytes}}},
                {"libm", bundle.libmFunctions},
                {"entries", std::move(entries)}};
  for (const auto& [name, bytes, capacity] : bundle.banks)
    facts["memory"]["banks"].push_back({{"name", name}, {"bytes", bytes}, {"capacity", capacity}});
  if (bundle.layoutId) facts["layout_id"] = *bundle.layoutId;
  printValue(facts);
}

void printJson(const ModelInfo& model, std::span<const Array> outputs, std::span<const std::string> files) {
  Json list = Json::array();
  for (size_t i = 0; i < outputs.size(); ++i) {
    TensorInfo tensor = model.outputs[i];
    // Steps and blocks add a leading axis.
    const auto added = static_cast<int>(outputs[i].shape.size() - tensor.shape.size());
    for (VaryingAxis& varying : tensor.varying) varying.axis += added;
    if (tensor.streaming && tensor.streaming->axis) *tensor.streaming->axis += added;
    Json& output = list.emplace_back(describe(tensor));
    output["shape"] = outputs[i].shape;
    output["bytes"] = outputs[i].data.size();
    if (files.empty()) output["values"] = valuesOf(outputs[i]);
    if (!files.empty()) output["file"] = files[i];
  }
  printValue({{"outputs", std::move(list)}});
}

void printJson(const Profile& profile) {
  Json layers = Json::array();
  int64_t total = 0;
  int64_t cycles = 0;
  for (const LayerProfile& layer : profile.layers) {
    total += layer.cost;
    cycles += layer.modelledCycles;
    layers.push_back({{"id", layer.id},
                      {"sources", layer.sources},
                      {"kernel", layer.kernel},
                      {"result", layer.result},
                      {"cost", layer.cost},
                      {"macs", layer.macs},
                      {"weight_bytes", layer.weightBytes},
                      {"result_bytes", layer.resultBytes}});
    if (profile.chip) layers.back()["modelled_cycles"] = layer.modelledCycles;
  }
  const bool timed = profile.unit == Profile::Unit::Nanoseconds;
  Json value{{"unit", timed ? "nanoseconds" : "instructions"}, {"cost", total}};
  if (const std::optional<Chip>& chip = profile.chip) {
    value["modelled_cycles"] = cycles;
    if (chip->megahertz) value["modelled_milliseconds"] = static_cast<double>(cycles) / (*chip->megahertz * 1000);
    value["chip"] = {{"clock", chip->megahertz ? Json(*chip->megahertz) : Json()},
                     {"wait_states", chip->waitStates},
                     {"flash_width", *chip->flashWidth},
                     {"code_cache", *chip->codeCacheBytes},
                     {"data_cache", *chip->dataCacheBytes},
                     {"prefetch", chip->prefetch}};
  }
  if (!profile.cyclesNote.empty()) value["cycles_note"] = profile.cyclesNote;
  value["layers"] = std::move(layers);
  printValue(value);
}

void printJson(const Verification& verification) {
  Json outputs = Json::array();
  for (const Verification::Output& output : verification.outputs) {
    outputs.push_back({{"name", output.name}, {"agrees", output.agrees}, {"error", jsonOf(output.error)}});
  }
  const std::optional<std::string>& difference = verification.firstDifference;
  printValue({{"agrees", !difference},
              {"outputs", std::move(outputs)},
              {"first_difference", difference ? Json(*difference) : Json()}});
}

void printJson(const BufferTable& table, const OffsetPlan& plan) {
  printValue({{"height", plan.height},
              {"lower_bound", plan.lowerBound},
              {"optimal", plan.optimal()},
              {"buffers", describePlacement(table, plan.offsets)}});
}

void printJson(const BufferTable& table, const OnlinePlan& plan) {
  Json evictions = Json::array();
  for (const auto& [buffer, by] : plan.evictions) {
    evictions.push_back({{"id", table.ids[buffer]}, {"by", table.ids[by]}, {"time", table.buffers[by].lower}});
  }
  printValue({{"height", plan.peakHeight},
              {"peak_use", plan.peakLiveBytes},
              {"buffers", describePlacement(table, plan.offsets)},
              {"evictions", std::move(evictions)}});
}

void printJson(std::span<const TargetInfo> targets) {
  Json list = Json::array();
  for (const TargetInfo& target : targets) list.push_back({{"name", target.name}, {"description", target.description}});
  printValue({{"targets", std::move(list)}});
}

}  // namespace ingot::cli
